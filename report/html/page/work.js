const CHART = { height: 230, left: 70, right: 24, top: 10, bottom: 24 };
const VARIANT_COLOURS = ["var(--dim)", "var(--accent)", "var(--metric)", "var(--gap)", "#b06ad9", "#d95f9b"];

/** @param {number} variant 0 for the base */
function variantColour(variant) {
	return VARIANT_COLOURS[variant && 1 + (variant - 1) % (VARIANT_COLOURS.length - 1)];
}

/** @param {number} most @param {number} wanted */
function ticksUpTo(most, wanted) {
	const step = roundStep(most / wanted);
	return Array.from({ length: Math.floor(most / step) + 1 }, (_, tick) => tick * step);
}

/**
 * One event of each variant against the work done. Intervals with a verdict are shaded.
 * @param {Quantity} work @param {Quantity} event @param {Interval[][]} byResult @param {number} width
 */
function workChart(work, event, byResult, width) {
	const { height, left, right, top, bottom } = CHART, all = byResult.flat();
	const end = all.reduce((most, at) => Math.max(most, at.to), 1);
	const peak = all.reduce((most, at) => Math.max(most, at.base || 0, at.new || 0), 0) || 1;
	const x = (/** @type {number} */ done) => left + (width - left - right) * done / end;
	const y = (/** @type {number} */ count) => height - bottom - (height - top - bottom) * count / peak;
	/** @type {(intervals: Interval[], side: "base" | "new", variant: number) => Element} */
	const curve = (intervals, side, variant) => svg("path", {
		class: "curve",
		style: `stroke: ${variantColour(variant)}`,
		d: intervals.map((at, i) => `${i ? "L" : "M"}${x(at.from)} ${y(at[side] || 0)}H${x(at.to)}`).join(""),
	});
	const shade = (/** @type {Interval} */ at) =>
		svg("rect", { class: at.verdict, x: x(at.from), y: top, width: x(at.to) - x(at.from), height: y(0) - top });
	const longest = byResult.reduce((best, intervals) => intervals.length > best.length ? intervals : best);
	return svg("svg", { class: "work", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "By work" },
		...ticksUpTo(peak, 5).flatMap((count) => [
			svg("path", { class: "grid", d: `M${left} ${y(count)}H${width - right}` }),
			svg("text", { x: left - 8, y: y(count) + 4, "text-anchor": "end" }, formatCount(event, count))]),
		...ticksUpTo(end, clamp(width / 110, 2, 10)).map((done) =>
			svg("text", { x: x(done), y: height - 6, "text-anchor": "middle" }, formatCount(work, done))),
		svg("g", {}, ...all.filter((at) => at.verdict !== "unclear").map(shade)),
		curve(longest, "base", 0), ...byResult.map((intervals, i) => curve(intervals, "new", i + 1)));
}

/** @param {ComparisonFacts} facts @returns {Column<Interval & {variant: string}>[]} */
function intervalColumns(facts) {
	const work = eventCalled(facts, facts.work), several = facts.comparison.results.length > 1;
	/** @type {Column<{variant: string}>} */
	const variant = { title: "variant", style: "text", key: (at) => at.variant, cell: (at) => inert(at.variant) };
	return [
		{
			title: work.name,
			style: "text",
			key: (at) => at.from,
			cell: (at) => span("", countDatum(work, at.from), " to ", countDatum(work, at.to)),
		},
		...several ? [variant] : [],
		...contrastColumns(facts),
		{
			title: "changed most",
			style: "text wide",
			cell: (at) => span("", span("name clipped", at.verdict !== "unclear" && inert(at.symbol || ""))),
		},
	];
}

/** The intervals of --every. */
class WorkCard {
	/** @param {ComparisonFacts} facts */
	constructor(facts) {
		const { results } = facts.comparison;
		this.facts = facts;
		this.work = eventCalled(facts, facts.work);
		this.events = [...new Set(results.flatMap((result) => (result.intervals || []).map((at) => at.event)))];
		this.menu = new Menu("Event", "work.event", [...this.events.entries()]);
		this.chart = html("div");
		this.table = new Table("work", intervalColumns(facts), -1, 8);
		const keys = [results[0].base, ...results.map((result) => result.new)].map((path, variant) => span("key",
			html("span", { class: "swatch", style: `background: ${variantColour(variant)}` }), inert(path)));
		this.node = card("work", `By ${inert(this.work.name)} done`, [...keys, this.menu.node], this.chart,
			this.table.node, note("Each step is the mean count of one interval, and those with a verdict are shaded. " +
				"The last interval of a run may be partial."));
		this.node.hidden = !this.events.length;
	}

	show() {
		if (this.node.hidden) return;
		const { facts } = this, event = this.events[this.menu.read()];
		const byResult = facts.comparison.results.map((result) => (result.intervals || [])
			.filter((at) => at.event === event).map((at) => ({ ...at, variant: result.new })));
		const clear = byResult.flat().filter((at) => at.verdict !== "unclear");
		refill(this.chart, [workChart(this.work, eventCalled(facts, event), byResult, this.chart.clientWidth)]);
		this.table.show([...clear, ...byResult.flat().filter((at) => at.verdict === "unclear")]);
	}
}
