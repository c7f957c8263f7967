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

/** @param {number} code as encode_signed() makes it */
function signed(code) {
	return code % 2 ? -(code + 1) / 2 : code / 2;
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
	const depths = new Uint32Array(isLeaf.length);
	for (let node = 1; node < depths.length; node++) depths[node] = depths[down.parents[node]] + 1;
	const leaves = [...isLeaf.keys()].filter((node) => isLeaf[node]);
	const depthMax = Math.floor(UPWARD_NODES_MAX / leaves.length);
	const parents = new Uint32Array(1 + Math.min(UPWARD_NODES_MAX, sumOf(leaves.map((leaf) => depths[leaf]))));
	const labels = new Uint32Array(parents.length).fill(down.labels[0]), ends = new Uint32Array(down.parents.length);
	// A Map would take a second.
	const bits = 33 - Math.clz32(parents.length), slots = new Uint32Array(1 << bits);
	let count = 1, isCut = false;
	for (const leaf of leaves) {
		let node = 0, from = leaf;
		for (let depth = 0; from && depth < depthMax; from = down.parents[from], depth++) {
			const label = down.labels[from];
			let slot = Math.imul(Math.imul(node, 0x85ebca6b) ^ label, 0x9e3779b1) >>> 32 - bits;
			while (slots[slot] && (parents[slots[slot]] !== node || labels[slots[slot]] !== label))
				slot = slot + 1 & slots.length - 1;
			if (!slots[slot]) {
				parents[count] = node;
				labels[count] = label;
				slots[slot] = count++;
			}
			node = slots[slot];
		}
		isCut = isCut || from > 0;
		ends[leaf] = node;
	}
	return { parents: parents.slice(0, count), labels: labels.slice(0, count), ends,
		depthMax: isCut ? depthMax : Infinity };
}
