/**
 * A long name loses its arguments, then its outer scopes, then its end.
 * @param {string} name @param {number} room in letters
 */
function fitName(name, room) {
	if (name.length <= room) return name;
	let depth = 0;
	const outside = (/** @type {string} */ letter) =>
		"(<".includes(letter) ? ++depth < 0 : ")>".includes(letter) ? --depth < 0 : !depth;
	const bare = [...name].filter(outside).join("");
	/* The brackets of an operator are its name, and Rust's <A as B>::f would keep too little. */
	const isPlain = !depth && /^\w.*::/.test(bare) && !/::operator\W/.test(name);
	const scopes = isPlain ? bare.split("::").filter(Boolean) : [name];
	let text = scopes.join("::");
	for (let first = 1; text.length > room && first < scopes.length; first++)
		text = `\u2026${scopes.slice(first).join("::")}`;
	return text.length > room ? `${text.slice(0, room - 1)}\u2026` : text;
}

/** Where the frames of the call tree go. Widths are shares of the graph's. */
class FlameLayout {
	/** @param {Facts} facts @param {Tree} tree */
	constructor(facts, tree) {
		const { parents } = tree;
		this.tree = tree;
		this.names = facts.labels.map(frameName);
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
