const BY_OBJECT = -1;

/**
 * No frame has a width below 0, so only the stacks that hold something are drawn.
 * @param {Float64Array} counts by node, with its callees @param {Tree} tree
 */
function widthsOfLevel(counts, tree) {
	const own = counts.slice();
	for (let node = 1; node < own.length; node++) own[tree.parents[node]] -= counts[node];
	return addToCallers(own.map((count) => Math.max(count, 0)), tree);
}

/** The flame graph of a report: its call tree from either end, by any event, in any metric's colours. */
class FlameCard {
	/** @param {Period} period */
	constructor(period) {
		const { cube, facts } = period, { report, events, metrics } = facts;
		this.period = period;
		this.names = facts.labels.map(frameName);
		this.layouts = [new FlameLayout(this.names, cube.tree)];
		this.layout = this.layouts[0];
		/** By node: whether it has tasks whose heap cannot be seen. */
		this.unseen = new Float64Array();
		this.colours = new FlameColours(facts.labels, report.rows);
		this.blended = new Set(report.rows.filter((row) => row.blended).map((row) => row.symbol));
		this.flame = new Flame("zoom", (node) => {
			const [name, object, kind, twin] = this.label(node);
			return choiceOf(kind < TASK_FRAME ? name : "", object, twin);
		});
		const known = metrics.filter((metric) => !Number.isNaN(period.totalMetric(metric)));
		const metric = known.find(({ part }) => part === TOPDOWN_PARTS) || known[0];
		/** @type {(item: {name: string}, index: number) => [number, string]} */
		const option = ({ name }, index) => [index, name];
		this.menus = [
			new Menu("Width", "width", report.events.map(option).filter(([event]) => !events[event].unavailable),
				facts.mainEvent),
			new Menu("Colour", "colour", [[BY_OBJECT, "object"], ...metrics.map(option)], metrics.indexOf(metric)),
			new Menu("From", "up", [[0, "callers"], [1, "bottom up"]], 0, { zoom: "" }),
		];
		this.found = span("found");
		this.cut = span("");
		const hidesBlends = !facts.fields.includes("symbol") &&
			events.some(({ placedBy, unavailable }, event) => placedBy !== event && !unavailable);
		this.node = card("flame", "Flame graph", [this.found, this.flame.reset, ...this.menus.map(({ node }) => node)],
			this.flame.node, note(`Click a frame to zoom and see its function. ${FLAME_KEYS}`,
				!facts.hasStacks && " Recorded without call stacks, so functions stand under their object. " +
					"record -g shows their callers.",
				facts.rooted === "callers" && " Below a function are its callers.",
				hidesBlends && " Blends are marked only when symbol is among the fields of --sort.",
				facts.folded && " The tree is very large, so its smallest branches are merged into [small calls].",
				this.cut));
	}

	/** @param {Period} period @param {Search | null} search */
	show(period, search) {
		this.menus[0].usual = period.mainEvent;
		const { facts, cube } = period, [event, colour, up] = this.menus.map((menu) => menu.read());
		const layout = this.layouts[up] = this.layouts[up] || new FlameLayout(this.names, upwardTree(cube));
		const { tree } = layout, metric = facts.metrics[colour], counted = period.byNode(tree)[event].counts;
		Object.assign(this, { period, layout, unseen: cube.unseen.nodes(tree, period.stretch) });
		this.cut.textContent = tree.depthMax < Infinity ? ` Only ${tree.depthMax} levels of callers are shown.` : "";
		const counts = search && search.counts(event, period);
		refill(this.found, !counts ? [] : ["found: own ", this.describeCount(event, counts.own),
			", with callees ", this.describeCount(event, counts.inclusive)]);
		this.flame.show({
			layout,
			counts: facts.events[event].isLevel ? widthsOfLevel(counted, tree) : counted,
			found: search && search.labels,
			lit: search && search.lit(tree),
			describe: (node) => this.describe(node),
			keyFor: (boxes) => this.keyFor(metric, boxes),
			paintOf: (node) => {
				const label = this.label(node), mark = this.isBlended(label) ? "\u2248 " : "";
				const ground = metric ? this.colours.byValue(this.value(metric, node)) : this.colours.byObject(label);
				return { ground, text: metric && ground && RAMP_TEXT, mark };
			},
		}, search && search.pattern);
	}

	/** @param {Metric | undefined} metric @param {Box[]} boxes */
	keyFor(metric, boxes) {
		if (!metric) return this.colours.objectKey();
		this.colours.range = usualRange(boxes.map((box) => ({ value: this.value(metric, box.node), weight: box.width }))
			.filter((point) => !Number.isNaN(point.value)));
		return this.colours.valueKey(metric);
	}

	/** @param {number} node */
	label(node) {
		return this.period.facts.labels[this.layout.tree.labels[node]];
	}

	/** @param {Metric} metric @param {number} node */
	value(metric, node) {
		if (!node) return this.period.totalMetric(metric);
		const field = facetField(this.period.facts, "comm"), [name, , kind] = this.label(node);
		const isRest = kind === GAP_FRAME || kind === TAIL_FRAME;
		const sums = this.period.byNode(this.layout.tree);
		return this.period.metric(metric,
			(event) => knownAmount(this.period.facts, event, amountAt(sums[event], node), this.unseen[node] > 0),
			kind === TASK_FRAME && this.layout === this.layouts[0] ? { field, value: field.values.indexOf(name) }
				: isRest ? "rest" : "code");
	}

	/** @param {number} event @param {number} count */
	describeCount(event, count, isUnseen = false) {
		const { facts, accounts } = this.period, known = knownCount(facts, event, count, isUnseen);
		return span("", partMark(facts, event, count, isUnseen),
			countAndShare(facts.report.events[event], known, accounts[event].count));
	}

	/** @param {number} node */
	describe(node) {
		const { facts } = this.period, label = this.label(node), sums = this.period.byNode(this.layout.tree);
		const counts = facts.report.events.map(({ name }, event) => !facts.events[event].unavailable &&
			span("", `${inert(name)} `, this.describeCount(event, sums[event].counts[node], this.unseen[node] > 0)));
		const metrics = facts.metrics.map((metric) => {
			const value = this.value(metric, node);
			return span("", `${inert(metric.name)} `, html("b", {}, datum(value, formatMetric(metric, value))));
		});
		return [html("b", { class: "name" }, inert(frameName(label))), label[1] && objectName(label[1]),
			this.isBlended(label) && span("tag", "blended"), ...counts, ...metrics];
	}

	/** @param {Label} label */
	isBlended([name, , kind]) {
		return kind < TASK_FRAME && name !== null && this.blended.has(name);
	}
}
