const UPWARD_NODES_MAX = 2e6;

/** @param {Uint8Array} bytes */
function varintReader(bytes) {
	let at = 0;
	return () => {
		let byte = bytes[at++], value = byte & 127;
		for (let weight = 128; byte > 127; weight *= 128) {
			byte = bytes[at++];
			value += (byte & 127) * weight;
		}
		return value;
	};
}

/** @param {() => number} next @returns {Tree} */
function readTree(next) {
	const parents = new Uint32Array(next()), labels = new Uint32Array(parents.length);
	for (let node = 0; node < parents.length; node++) {
		parents[node] = node - next();
		labels[node] = next();
	}
	return { parents, labels, depthMax: Infinity };
}

/**
 * The same stacks, each from the function that was running out to its task.
 * @param {Cube} cube @returns {Tree}
 */
function upwardTree(cube) {
	const down = cube.tree, isLeaf = new Uint8Array(down.parents.length);
	for (const node of cube.nodes) isLeaf[node] = 1;
	const leaves = [...isLeaf.keys()].filter((node) => isLeaf[node]);
	const depthMax = Math.floor(UPWARD_NODES_MAX / leaves.length);
	const parents = [0], labels = [down.labels[0]], ends = new Uint32Array(down.parents.length);
	/** @type {Map<number, number>} */
	const children = new Map();
	let isCut = false;
	for (const leaf of leaves) {
		let node = 0, from = leaf;
		for (let depth = 0; from && depth < depthMax; from = down.parents[from], depth++) {
			const key = node * cube.facts.labels.length + down.labels[from];
			if (!children.has(key)) {
				children.set(key, parents.length);
				parents.push(node);
				labels.push(down.labels[from]);
			}
			node = children.get(key) || 0;
		}
		isCut = isCut || from > 0;
		ends[leaf] = node;
	}
	return { parents: Uint32Array.from(parents), labels: Uint32Array.from(labels), ends,
		depthMax: isCut ? depthMax : Infinity };
}
