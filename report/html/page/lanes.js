/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {Element} plot
 * @property {(slice: number) => HTMLElement} at its value in one slice
 * @property {(period: Period) => HTMLElement} over its value in the report of a stretch
 */

/** A lane is at most this many times as tall as its largest sampled slice. */
const HEADROOM = 1.5;

/**
 * One outline for all the slices, since bars side by side would show seams.
 * @param {string} style @param {number[]} values @param {(value: number) => number} yOf
 */
function skyline(style, values, yOf) {
	const steps = values.map((value, slice) => `V${yOf(value || 0).toFixed(2)}H${slice + 1}`);
	return svg("path", { class: style, d: `M0 ${yOf(0)}${steps.join("")}V${yOf(0)}Z` });
}

/** @param {number} slices @param {string} scale @param {Element[]} shapes 100 tall */
function lanePlot(slices, scale, shapes) {
	return html("div", { class: "lane" },
		svg("svg", { viewBox: `0 0 ${slices} 100`, preserveAspectRatio: "none" }, ...shapes),
		span("key", scale));
}

/**
 * For values that do not add up over time, and may be below 0.
 * @param {number[]} values @param {(value: number) => string} format @param {string} style
 */
function levelPlot(values, format, style, whyNone = "") {
	const known = values.filter((value) => !Number.isNaN(value));
	const top = Math.max(0, ...known), bottom = Math.min(0, ...known);
	const yOf = (/** @type {number} */ value) => top > bottom ? 100 * (top - value) / (top - bottom) : 100;
	const scale = (bottom ? `${format(bottom)} to ` : "") + format(top);
	return lanePlot(values.length, known.length ? scale : whyNone, [skyline(style, values, yOf)]);
}

/** @param {Cube} cube @param {number} index @param {Account[]} slices @returns {Lane} */
function eventLane(cube, index, slices) {
	const event = cube.facts.report.events[index];
	const { unavailable, isLevel, isPeak, isWeighed } = cube.facts.events[index];
	const over = (/** @type {Period} */ period) => countDatum(event, period.accounts[index].count);
	if (unavailable) {
		const plot = lanePlot(cube.slices, "", []), nothing = () => datum(NaN, "unavailable");
		return { name: event.name, plot, at: nothing, over: nothing };
	}
	if (isPeak || cube.withholds(index, cube.whole)) {
		const why = isPeak ? "known for the whole page only"
			: isWeighed ? "the heap of these tasks cannot be seen" : "run the command for this";
		const plot = lanePlot(cube.slices, why, []);
		return { name: event.name, plot, at: () => datum(NaN, "\u2013"), over };
	}
	const at = (/** @type {number} */ slice) => countDatum(event, slices[slice].count);
	if (isLevel) {
		const plot = levelPlot(slices.map(({ count }) => count), (count) => formatCount(event, count), "sampled");
		return { name: event.name, plot, at, over };
	}
	/* A gap or a tail lands in one slice however long it took, and must not flatten the rest. */
	const most = Math.max(...slices.map((slice) => slice.count || 0));
	const top = Math.min(most, HEADROOM * Math.max(...slices.map((slice) => slice.sampled || 0))) || most;
	const yOf = (/** @type {number} */ count) => 100 - 100 * Math.min(count / top || 0, 1);
	const cuts = slices.map(({ count }, slice) => count > top ? `M${slice} 0h1v8h-1z` : "");
	return {
		name: event.name,
		plot: lanePlot(cube.slices, top ? formatCount(event, top) : "", [
			skyline("tail", slices.map((slice) => slice.count), yOf),
			skyline("gap", slices.map((slice) => slice.sampled + slice.gap), yOf),
			skyline("sampled", slices.map((slice) => slice.sampled), yOf),
			svg("path", { class: "cut", d: cuts.join("") }),
		]),
		at,
		over,
	};
}

/** @param {Cube} cube @param {Metric} metric @param {Account[][]} byEvent @returns {Lane} */
function metricLane(cube, metric, byEvent) {
	const { facts } = cube, events = eventsOf(metric), together = allShare(facts, events, "leader");
	const throttled = mixesThrottled(facts, events);
	const isSound = (/** @type {number} */ slice) => !throttled &&
		(together || events.every((event) => byEvent[event][slice].samples >= facts.samplesMin));
	const values = facts.gapCauses.map((_, slice) =>
		isSound(slice) ? evaluateMetric(facts, metric, (event) => byEvent[event][slice]) : NaN);
	const whyNone = throttled ? "no ratio: an event was throttled" : "no slice has enough for this ratio";
	const show = (/** @type {number} */ value) => datum(value, formatMetric(metric, value));
	return {
		name: metric.name,
		plot: levelPlot(values, (value) => formatMetric(metric, value), "metric", whyNone),
		at: (slice) => show(values[slice]),
		over: (period) => show(period.totalMetric(metric)),
	};
}
