const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const NANOSECONDS = { name: "", unit: "ns" };

/** @param {number} value */
function grouped(value) {
	return wholeNumbers.format(value);
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
	return Math.max(low, Math.min(value, high));
}

/** @param {number | null | undefined} value */
function orNaN(value) {
	return typeof value === "number" ? value : NaN;
}

/**
 * Three significant digits, in the first unit that leaves under a thousand.
 * @param {number} value @param {string[]} units each a thousand of the last
 */
function scaled(value, units) {
	let unit = 0;
	for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
	return (value >= 99.95 || !unit ? grouped(value) : value.toPrecision(3)) + units[unit];
}

/** @param {number} ns */
function formatDuration(ns) {
	return scaled(ns, [" ns", " \u00b5s", " ms", " s"]);
}

/** @param {Quantity} event @param {number} count @returns {string} */
function formatCount(event, count) {
	const value = count * (event.scale || 1);
	if (Number.isNaN(value)) return "\u2013";
	if (!value) return "0";
	if (value < 0) return `\u2212${formatCount(event, -count)}`;
	if (event.unit === "ns") return formatDuration(value);
	if (event.unit === "bytes" || event.unit === "B") return scaled(value, [" B", " kB", " MB", " GB", " TB"]);
	const unit = event.unit && ` ${inert(event.unit)}`;
	if (value < 100 && !Number.isInteger(value)) return Number(value.toPrecision(3)) + unit;
	return (value < 1e6 ? grouped(value) : scaled(value, ["", "k", "M", "G", "T", "P", "E"])) + unit;
}

/** @param {number} part @param {number} whole */
function formatShare(part, whole) {
	// Of a level, which may be below 0, a part can be more than the whole.
	if (!(part > 0 && part <= whole)) return "";
	if (part === whole) return "100%";
	const tenths = Math.min(Math.round(1000 * part / whole), 999);
	return tenths ? `${(tenths / 10).toFixed(1)}%` : "<0.1%";
}

/** @param {Metric} metric @param {number} value */
function formatMetric(metric, value) {
	if (Number.isNaN(value)) return "\u2013";
	const size = Math.abs(value), mark = metric.approximate ? "~" : "";
	if (metric.percent) return `${mark}${(100 * value).toFixed(2)}%`;
	if (size >= 1e12 || (size && size < 0.1)) return mark + value.toPrecision(3);
	return mark + (size < 1000 ? value.toFixed(2) : grouped(value));
}

/** @param {number} value @param {string} text */
function datum(value, text) {
	return html("data", { value: Number.isNaN(value) ? "" : value }, text);
}

/**
 * Rounded, with every digit in its tooltip.
 * @param {Quantity} event @param {number} count
 */
function countDatum(event, count) {
	const node = datum(count, formatCount(event, count));
	const about = Number.isSafeInteger(count) ? "" : "about ";
	// A mean or a ratio may be mostly fraction.
	const digits = Math.abs(count) < 1000 ? Number(count.toPrecision(6)) : grouped(count);
	if (count) node.title = about + digits + (event.unit === "ns" ? " ns" : "");
	return node;
}

/** @param {Quantity} event @param {number} count @param {number} whole */
function countAndShare(event, count, whole) {
	const share = formatShare(count, whole);
	return span("", html("b", {}, countDatum(event, count)), share && ` (${share})`);
}

/** @param {number} samples */
function samplesDatum(samples) {
	return datum(samples, Number.isNaN(samples) ? "\u2013" : grouped(samples));
}

/** @param {number} ns from the start of the recording */
function timeDatum(ns) {
	return datum(ns, `${(ns / 1e9).toFixed(6)} s`);
}

/**
 * The least of 1, 2, 5, 10, 20... that is no less.
 * @param {number} value above 0
 */
function roundStep(value) {
	const power = 10 ** Math.floor(Math.log10(value));
	return power * ([1, 2, 5].find((factor) => factor * power >= value) || 10);
}

/** @param {Iterable<number>} values */
function sumOf(values) {
	let sum = 0;
	for (const value of values) sum += value;
	return sum;
}
