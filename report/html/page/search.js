/** One meaning for the whole page: a search finds the counts whose function, object, command or row fits. */
class Search {
	/** @param {Cube} cube @param {Pattern} pattern */
	constructor(cube, pattern) {
		const { facts, tree: { parents, labels } } = cube;
		this.cube = cube;
		this.pattern = pattern;
		this.labels = facts.labels.map((label) => pattern.fitsLabel(label));
		this.rows = facts.report.rows.map((row) => facts.fields.some((field) => row[field] !== null &&
			pattern[field === "object" ? "fitsPath" : field === "symbol" ? "fitsFunction" : "fits"](`${row[field]}`)));
		/** By node: whether it or one of its callers is found. */
		this.within = new Uint8Array(parents.length);
		for (let node = 1; node < parents.length; node++)
			this.within[node] = this.within[parents[node]] || Number(this.labels[labels[node]]);
		/** By cell: 2 if it is found, 1 if a caller is, and else 0. */
		this.groups = cube.nodes.map((node, cell) =>
			this.rows[cube.rows[cell]] || this.labels[labels[node]] ? 2 : this.within[node]);
	}

	/**
	 * A stack that holds a match twice, as by recursion, counts once.
	 * @param {number} event @param {Period} period
	 */
	counts(event, period) {
		const { counts } = period.remember(this, () => this.cube.sum(period.stretch, 3, this.groups))[event];
		return { own: counts[2], inclusive: counts[2] + counts[1] };
	}

	/**
	 * By node: whether it is found, or holds counts that only their row finds, as by its pid.
	 * @param {Tree} tree
	 */
	lit(tree) {
		const { nodes } = this.cube, { groups, within } = this, lit = new Uint8Array(tree.parents.length);
		for (let cell = 0; cell < nodes.length; cell++)
			if (groups[cell] && !within[nodes[cell]]) lit[tree.ends ? tree.ends[nodes[cell]] : nodes[cell]] = 1;
		for (let node = lit.length - 1; node; node--) lit[tree.parents[node]] |= lit[node];
		return lit.map((is, node) => Number(is || this.labels[tree.labels[node]]));
	}
}
