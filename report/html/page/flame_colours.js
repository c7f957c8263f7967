/** From blue through sand to red: distinct to the colour-blind, and light enough for dark text. */
const RAMP = [[104, 162, 232], [170, 205, 238], [243, 228, 184], [247, 176, 112], [238, 116, 92]];
const RAMP_TEXT = "#141a24";
/** For the objects, the busiest first. The kernel has its own. */
const OBJECT_HUES = [215, 165, 275, 95, 190, 330, 245, 135];
const KERNEL_HUE = 18;

/** @param {number} position from 0 to 1 */
function rampColour(position) {
	const at = clamp(position, 0, 1) * (RAMP.length - 1), low = Math.min(Math.floor(at), RAMP.length - 2);
	return `rgb(${RAMP[low].map((part, i) => Math.round(part + (RAMP[low + 1][i] - part) * (at - low)))})`;
}

/** @param {number} hue @param {string} name varies the shade, so that neighbours stand apart */
function hueColour(hue, name) {
	let hash = 0;
	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
	return isDark() ? `hsl(${hue} 42% ${29 + hash % 8}%)` : `hsl(${hue} 72% ${77 + hash % 9}%)`;
}

/**
 * The values of the least and the most, leaving out a fiftieth of the weight at each end.
 * @param {{value: number, weight: number}[]} points
 */
function usualRange(points) {
	points.sort((a, b) => a.value - b.value);
	const total = points.reduce((sum, point) => sum + point.weight, 0);
	return [0.02, 0.98].map((share) => {
		let sum = 0;
		const found = points.find((point) => (sum += point.weight) >= share * total);
		return found ? found.value : NaN;
	});
}

/** What colour a frame has, and the key that says why. */
class FlameColours {
	/** @param {Label[]} labels @param {ReportRow[]} rows the busiest first */
	constructor(labels, rows) {
		const objects = [...rows.map((row) => row.object || null), ...labels.map((label) => label[1])];
		const ofUser = new Set(labels.filter((label) => label[2] === USER_FRAME).map((label) => label[1]));
		this.hues = new Map([...new Set(objects)].filter((object) => ofUser.has(object))
			.map((object, rank) => [object, OBJECT_HUES[Math.min(rank, OBJECT_HUES.length - 1)]]));
		this.hasKernel = labels.some((label) => label[2] === KERNEL_FRAME);
		this.range = [NaN, NaN];
	}

	/** @param {Label} label @returns {string | undefined} nothing for a frame that is no code */
	byObject(label) {
		if (label[2] === GAP_FRAME) return hueColour(40, "");
		const hue = label[2] === KERNEL_FRAME ? KERNEL_HUE : this.hues.get(label[1]);
		return hue === undefined ? undefined : hueColour(hue, frameName(label));
	}

	/** @param {number} value @returns {string | undefined} */
	byValue(value) {
		const [low, high] = this.range;
		if (Number.isNaN(value)) return undefined;
		return rampColour(high > low ? (value - low) / (high - low) : 0.5);
	}

	objectKey() {
		const named = OBJECT_HUES.length - 1;
		const entries = [...this.hues].slice(0, named + 1).map(([object, hue], rank) =>
			({ hue, name: rank === named && this.hues.size > named + 1 ? "others" : fileName(object || "") }));
		if (this.hasKernel) entries.push({ hue: KERNEL_HUE, name: "kernel" });
		return entries.map(({ hue, name }) => span("key",
			html("span", { class: "swatch", style: `background: ${hueColour(hue, "")}` }), inert(name)));
	}

	/** @param {Metric} metric */
	valueKey(metric) {
		const [low, high] = this.range.map((value) => formatMetric(metric, value));
		const style = `background: linear-gradient(90deg, ${RAMP.map((stop) => `rgb(${stop})`)})`;
		return [
			!Number.isNaN(this.range[0]) &&
				span("key", `${inert(metric.name)} ${low}`, html("span", { class: "ramp", style }), high),
			span("key", html("span", { class: "swatch", style: "background: var(--line)" }), "no reliable ratio"),
		];
	}
}
