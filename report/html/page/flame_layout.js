/**
 * Makes own counts inclusive.
 * @param {Float64Array} values by node @param {Tree} tree
 */
function addToCallers(values, { parents }) {
	for (let node = values.length - 1; node > 0; node--) values[parents[node]] += values[node];
	return values;
}

/** Where the frames of the call tree go. Widths are shares of the graph's. */
class FlameLayout {
	/** @param {string[]} names by label @param {Tree} tree */
	constructor(names, tree) {
		const { parents } = tree;
		this.tree = tree;
		this.names = names;
		/* Linked lists, which 0 ends: the root is nobody's child. */
		this.firstChildren = new Uint32Array(parents.length);
		this.nextSiblings = new Uint32Array(parents.length);
		for (let node = parents.length - 1; node; node--) {
			this.nextSiblings[node] = this.firstChildren[parents[node]];
			this.firstChildren[parents[node]] = node;
		}
	}

	/**
	 * The widest first.
	 * @param {number} node @param {Float64Array} counts @param {number} least
	 */
	children(node, counts, least) {
		const found = [], { names } = this, { labels } = this.tree;
		for (let child = this.firstChildren[node]; child; child = this.nextSiblings[child])
			if (counts[child] > least) found.push(child);
		return found.sort((a, b) => counts[b] - counts[a] || (names[labels[a]] < names[labels[b]] ? -1 : 1));
	}

	/**
	 * By depth, each from left to right. `zoomed` and its callers fill the width.
	 * @param {Float64Array} counts @param {number} zoomed @param {number} narrowest
	 */
	levels(counts, zoomed, narrowest) {
		const path = [zoomed], whole = counts[zoomed];
		while (path[0]) path.unshift(this.tree.parents[path[0]]);
		/** @type {Box[][]} */
		const levels = path.map((node, depth) => [{ node, depth, left: 0, width: 1 }]);
		for (let depth = levels.length; ; depth++) {
			const level = [];
			for (const parent of levels[depth - 1]) {
				let { left } = parent;
				for (const node of this.children(parent.node, counts, whole * narrowest)) {
					level.push({ node, depth, left, width: counts[node] / whole });
					left += counts[node] / whole;
				}
			}
			if (!level.length) return levels;
			levels.push(level);
		}
	}
}
