const UPWARD_NODES_MAX = 2e6;

/** @param {Cube} cube @returns {Tree} */
function downwardTree({ parents, labels }) {
	return { parents, labels, nodeOf: (node) => node, depthMax: Infinity };
}

/**
 * The same stacks, each from the function that was running out to its task.
 * @param {Cube} cube @returns {Tree}
 */
function upwardTree(cube) {
	const leaves = new Set(cube.nodes), depthMax = Math.floor(UPWARD_NODES_MAX / leaves.size);
	const parents = [0], labels = [cube.labels[0]], ends = new Uint32Array(cube.parents.length);
	/** @type {Map<number, number>} */
	const children = new Map();
	let isCut = false;
	for (const leaf of leaves) {
		let node = 0, from = leaf;
		for (let depth = 0; from && depth < depthMax; from = cube.parents[from], depth++) {
			const key = node * cube.facts.labels.length + cube.labels[from];
			if (!children.has(key)) {
				children.set(key, parents.length);
				parents.push(node);
				labels.push(cube.labels[from]);
			}
			node = children.get(key) || 0;
		}
		isCut = isCut || from > 0;
		ends[leaf] = node;
	}
	return { parents: Uint32Array.from(parents), labels: Uint32Array.from(labels), nodeOf: (node) => ends[node],
		depthMax: isCut ? depthMax : Infinity };
}
