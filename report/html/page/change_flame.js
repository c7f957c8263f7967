/**
 * The rows of one event as a tree, with its total at the root.
 * @param {ComparisonFacts} facts @param {Change[]} rows the total, and then the others in the tree's order
 */
function changeTree(facts, rows) {
	const parents = new Uint32Array(rows.length), callers = [0];
	const names = rows.map((row, node) => node ? rowName(facts, row) : "[total]");
	rows.forEach((row, node) => {
		if (!node) return;
		parents[node] = callers[row.depth || 0];
		callers[(row.depth || 0) + 1] = node;
	});
	const labels = parents.map((_, node) => node);
	return { rows, layout: new FlameLayout(names, { parents, labels, depthMax: Infinity }) };
}

/**
 * A frame is as wide as its two means together, so that what came and what went both show.
 * @param {ChangeTree} tree
 */
function widthsOfCounts({ rows, layout: { tree: { parents } } }) {
	const widths = Float64Array.from(rows, (row) => Math.abs(row.base || 0) + Math.abs(row.new || 0));
	widths[0] = sumOf(widths.filter((_, node) => node && !parents[node]));
	return widths;
}

/**
 * A ratio has no width, so each frame takes that of the same path in `counted`; with none, of its branches.
 * @param {ChangeTree} tree @param {ChangeTree | undefined} counted
 */
function widthsOfRatios({ rows, layout }, counted) {
	const widths = new Float64Array(rows.length);
	if (!counted) {
		widths.forEach((_, node) => widths[node] = Number(!layout.firstChildren[node]));
		return addToCallers(widths, layout.tree);
	}
	const known = widthsOfCounts(counted), twins = [0], { names, tree: { parents } } = counted.layout;
	const nodes = new Map(counted.rows.map((row, node) => [`${parents[node]} ${row.object} ${names[node]}`, node]));
	for (let node = 1; node < rows.length; node++) {
		const caller = twins[layout.tree.parents[node]];
		twins[node] = orNaN(nodes.get(`${caller} ${rows[node].object} ${layout.names[node]}`));
	}
	return widths.map((_, node) => known[twins[node]] || 0);
}

/** The differential flame graph of one variant. Only a clear change has a colour. */
class ChangeFlameCard {
	/** @param {ComparisonFacts} facts @param {Result} result of a tree @param {number} number */
	constructor(facts, result, number) {
		const key = `flame-${number}`;
		this.facts = facts;
		this.result = result;
		this.events = [...new Set(result.rows.filter((row) => !isTotal(row)).map((row) => row.event))];
		/** @type {Map<string, ChangeTree>} */
		this.trees = new Map();
		this.menu = new Menu("Event", `${key}.event`, [...this.events.entries()], 0, { [`${key}.zoom`]: "" });
		this.flame = new Flame(`${key}.zoom`);
		this.widths = span("");
		this.node = card(key, "Where it changed", [this.flame.reset, this.menu.node], this.flame.node,
			note(facts.upward ? "Below a function are its callers. " : "Callers are on top. ", this.widths,
				facts.isThinned && " The narrowest frames with no clear change are left out.",
				` Click a frame to zoom. ${FLAME_KEYS} `,
				html("code", { class: "command" }, inert(facts.treeCommand || facts.command))));
		this.node.hidden = !this.events.length;
	}

	/** @param {string} event */
	treeOf(event) {
		const tree = this.trees.get(event) ||
			changeTree(this.facts, this.result.rows.filter((row) => row.event === event));
		this.trees.set(event, tree);
		return tree;
	}

	/** @param {Change} row @param {string} name */
	describe(row, name) {
		return [html("b", { class: "name" }, inert(name)), row.object && objectName(row.object),
			...contrastColumns(this.facts).filter(({ key }) => key)
				.map(({ title, cell }) => span("", `${title} `, html("b", {}, cell(row))))];
	}

	/** @param {Pattern | null} pattern */
	show(pattern) {
		if (this.node.hidden) return;
		const { facts } = this, event = this.events[this.menu.read()], tree = this.treeOf(event), { rows, layout } =
			tree;
		const isRatio = eventCalled(facts, event).isMetric;
		const counted = isRatio ? this.events.find((name) => !eventCalled(facts, name).isMetric) : event;
		const found = pattern && rows.map((row) => rowFits(facts, row, pattern));
		/** @type {Record<string, string>} */
		const colours = { more: themed("--more"), less: themed("--less") }, text = themed("--card");
		this.widths.textContent = counted ? `A frame is as wide as its ${inert(counted)} in both together.`
			: "A ratio has no width, so every branch is as wide as any other.";
		this.flame.show({
			layout, found,
			counts: isRatio ? widthsOfRatios(tree, counted ? this.treeOf(counted) : undefined) : widthsOfCounts(tree),
			lit: found && Uint8Array.from(found, Number),
			describe: (node) => this.describe(rows[node], layout.names[node]),
			paintOf: (node) => ({ ground: colours[rows[node].verdict], text: colours[rows[node].verdict] && text }),
			keyFor: () => [legendKey("of-more", "more"), legendKey("of-less", "less"),
				legendKey("of-unclear", "no clear change")],
		}, pattern);
	}
}
