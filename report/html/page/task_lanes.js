const FIRST_LANES = 12;
/** From the bottom up, where waits were recorded. */
const STATES = [["task-clock", "running"], ["runnable-time", "runnable"], ["blocked-time", "blocked"]];
/** A wait is parted from its neighbours if it takes this share of the timeline. */
const PARTED_SHARE = 1 / 300;

/**
 * Each thread goes by its last name, as that of its parent is often its first.
 * @param {Cube} cube @returns {Map<number, string>} by tid
 */
function threadNames({ facts, facets, firstCells, slices }) {
	const lastSlices = new Int32Array(facts.facetCount).fill(-1), cells = new Uint32Array(facts.facetCount);
	for (let slice = 0, cell = 0; slice < slices; slice++)
		for (; cell < firstCells[slice + 1]; cell++) {
			lastSlices[facets[cell]] = slice;
			cells[facets[cell]]++;
		}
	return new Map([...cells.keys()].sort((a, b) => lastSlices[a] - lastSlices[b] || cells[a] - cells[b])
		.map((facet) => /** @type {[number, string]} */ (["tid", "comm"].map((name) => facetValue(facts, name, facet))))
		.filter(([, comm]) => comm !== null));
}

/**
 * The id comes first and is never cut, as it alone may tell two threads apart.
 * @param {Map<number, string>} names @param {number} tid
 */
function threadName(names, tid) {
	return `${tid} ${inert(names.get(tid) || "")}`.trim();
}

/** A thin lane for each value of one field: for each thread, or each region. A click chooses it. */
class TaskLanes {
	/** @param {Cube} cube @param {Spans} spans @param {FacetField} field */
	constructor(cube, spans, field) {
		const { facts } = cube, names = facts.report.events.map(({ name }) => name);
		const main = facts.events[facts.mainEvent];
		this.cube = cube;
		this.spans = spans;
		this.field = field;
		this.isOfThreads = field.name === "tid";
		this.hasStates = this.isOfThreads && names.includes("blocked-time");
		/** @type {[event: number, style: string][]} */
		this.layers = this.hasStates
			? STATES.map(([name, style]) => /** @type {[number, string]} */
				([names.findIndex((one) => one.startsWith(name)), style])).filter(([event]) => event >= 0)
			: [[main.isLevel || main.isPeak ? 0 : facts.mainEvent, this.isOfThreads ? "sampled" : "metric"]];
		this.valuesByFacet = field.byFacet.map((_, facet) => valuesOf(field, facet));
		const weights = new Float64Array(field.values.length);
		cube.visit(this.layers[0][0], (facet, _, count) => {
			for (const value of this.valuesByFacet[facet]) weights[value] += count;
		});
		/** @type {number[]} */
		this.order = [...weights.keys()].slice(1).sort((a, b) => weights[b] - weights[a]);
		if (this.isOfThreads && this.order.length < 2 && !this.hasStates) this.order = [];
		/** @type {Map<number, Float64Array[]>} by value, layer and slice */
		this.sums = new Map();
		/** @type {Map<number, Element>} */
		this.plotByValue = new Map();
		this.names = html("div");
		this.plots = html("div");
	}

	/** @param {number[]} values */
	sum(values) {
		const { cube, layers } = this, fresh = values.filter((value) => !this.sums.has(value));
		for (const value of fresh) this.sums.set(value, layers.map(() => new Float64Array(cube.slices)));
		const wanted = new Set(fresh);
		const lanes = fresh.length ? this.valuesByFacet.map((all) =>
			all.filter((value) => wanted.has(value)).map((value) => this.sums.get(value) || [])) : [];
		if (fresh.length) layers.forEach(([event], layer) => cube.visit(event, (facet, slice, count) => {
			for (const lane of lanes[facet]) lane[layer][slice] += count;
		}));
	}

	/** @param {number} value */
	nameOf(value) {
		return this.isOfThreads ? threadName(this.spans.threadNames, Number(this.field.values[value]))
			: `region ${valueName(this.field, value)}`;
	}

	/**
	 * Where its single waits begin and end, and where the critical path runs in it.
	 * @param {number} tid
	 */
	marksOf(tid) {
		const { facts, slices } = this.cube, x = (/** @type {number} */ ns) =>
			((ns - facts.from) / facts.step).toFixed(2);
		const waits = this.spans.waits.filter((wait) =>
			wait.tid === tid && wait.length > PARTED_SHARE * slices * facts.step);
		return [
			svg("path", { class: "parting",
				d: waits.map(({ from, to }) => `M${x(from)} 0V100M${x(to)} 0V100`).join("") }),
			svg("path", { class: "path", d: this.spans.legs.filter((leg) => leg.tid === tid)
				.map(({ from, to }) => `M${x(from)} 0H${x(to)}V18H${x(from)}Z`).join("") }),
		];
	}

	/** @param {number} value */
	plotOf(value) {
		const { cube } = this, heights = Array(cube.slices).fill(0), sums = this.sums.get(value) || [];
		const tallest = (/** @type {number} */ one) => Math.max(...(this.sums.get(one) || [])[0]);
		const top = this.hasStates ? cube.facts.step
			: Math.max(...(this.isOfThreads ? this.order.slice(0, FIRST_LANES) : [value]).map(tallest));
		const shapes = this.layers.map(([, style], layer) => {
			sums[layer].forEach((count, slice) => heights[slice] += count);
			return skyline(style, heights, (height) => 100 - 100 * Math.min(height / top || 0, 1));
		});
		const marks = this.hasStates ? this.marksOf(Number(this.field.values[value])) : [];
		return fill(lanePlot(cube.slices, "", [...shapes.reverse(), ...marks]),
			{ "data-field": this.field.name, "data-value": value }, []);
	}

	/** @param {number} value @param {number} slice */
	describe(value, slice) {
		const { facts, unseen } = this.cube, { events } = facts.report, sums = this.sums.get(value) || [];
		const isUnseen = unseen.values(this.field, slice + 1).has(value);
		return [html("b", {}, this.nameOf(value)), ...this.layers.map(([event], layer) =>
			span("", `${inert(events[event].name)} `,
				html("b", {}, countDatum(events[event], knownCount(facts, event, sums[layer][slice], isUnseen)))))];
	}

	/**
	 * Those that are chosen or found are shown however little they counted.
	 * @param {Pattern | null} pattern
	 */
	show(pattern) {
		const { order, field, cube: { narrowing } } = this, key = `lanes.${field.name}`;
		const room = choices.index(key, Infinity, 0) || FIRST_LANES;
		const isFound = (/** @type {number} */ value) => pattern !== null && (pattern.fits(`${field.values[value]}`) ||
			(this.isOfThreads && pattern.fits(this.spans.threadNames.get(Number(field.values[value])) || "")));
		const found = new Set(order.filter(isFound).slice(0, room));
		const shown = order.filter((value, rank) => rank < room || found.has(value) || narrowing.has(field, value));
		const hasChosen = shown.some((value) => narrowing.has(field, value));
		this.sum([...order.slice(0, FIRST_LANES), ...shown]);
		const more = shown.length < order.length && button(
			`${grouped(order.length - shown.length)} more ${this.isOfThreads ? "threads" : "regions"}`,
			() => choices.change({ [key]: `${4 * room}` }));
		refill(this.names, [...shown.map((value) =>
			html("div", { class: `lane-name thin${found.has(value) ? " match" : ""}` },
				fill(narrowing.switchOf(field, value, this.nameOf(value), "lanes"),
					{ [`data-${field.name}`]: valueName(field, value) }, []))),
		more && html("div", { class: "lane-name thin" }, more)]);
		refill(this.plots, [...shown.map((value) => {
			const plot = this.plotByValue.get(value) || this.plotOf(value);
			this.plotByValue.set(value, plot);
			return fill(plot, { class: `lane thin${hasChosen && !narrowing.has(field, value) ? " faded" : ""}` }, []);
		}), more && html("div", { class: "lane thin" })]);
	}
}
