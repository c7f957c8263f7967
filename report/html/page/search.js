/**
 * One meaning for the whole page: a search finds the counts whose function, object, command or
 * row has such a name. Any letter case; a bar parts alternatives; quotes ask for the whole name.
 */
class Search {
	/** @param {Cube} cube @param {string} typed not blank */
	constructor(cube, typed) {
		const text = typed.trim(), { facts } = cube;
		const parts = text.toLowerCase().split("|").map((part) => part.trim()).filter(Boolean);
		const fits = /^".+"$/.test(text) ? (/** @type {string} */ name) => inert(name) === text.slice(1, -1)
			: (/** @type {string} */ name) => parts.some((part) => inert(name).toLowerCase().includes(part));
		const fitsPath = (/** @type {string} */ path) => fits(text.includes("/") ? path : fileName(path));
		this.cube = cube;
		this.labels = facts.labels.map(([name, object]) =>
			(name !== null && fits(name)) || (object !== null && fitsPath(object)));
		this.rows = facts.report.rows.map((row) => facts.fields.some((field) =>
			row[field] !== null && (field === "object" ? fitsPath : fits)(`${row[field]}`)));
		/** By node: whether it or one of its callers is found. */
		this.within = new Uint8Array(cube.parents.length);
		for (let node = 1; node < cube.parents.length; node++)
			this.within[node] = this.within[cube.parents[node]] || Number(this.labels[cube.labels[node]]);
	}

	/**
	 * A stack that holds a match twice, as by recursion, counts once.
	 * @param {number} event @param {Stretch} stretch
	 */
	counts(event, stretch) {
		const { cube, rows } = this, OWN = 2;
		const groupOf = (/** @type {number} */ node, /** @type {number} */ row) =>
			rows[row] || this.labels[cube.labels[node]] ? OWN : this.within[node];
		const { counts } = cube.sum(event, stretch, OWN + 1, (cell) => groupOf(cube.nodes[cell], cube.rows[cell]));
		return { own: counts[OWN], inclusive: counts[OWN] + counts[1] };
	}

	/**
	 * By node: whether it is found, or holds counts that only their row finds, as by its pid.
	 * @param {Tree} tree
	 */
	lit(tree) {
		const { cube } = this, lit = new Uint8Array(tree.parents.length);
		cube.nodes.forEach((node, cell) => {
			if (this.rows[cube.rows[cell]] && !this.within[node]) lit[tree.nodeOf(node)] = 1;
		});
		for (let node = lit.length - 1; node; node--) lit[tree.parents[node]] |= lit[node];
		return lit.map((is, node) => Number(is || this.labels[tree.labels[node]]));
	}
}
