/* The rules of query/unseen.c and row_lacks_count(), for a stretch that is chosen in the page. */

/**
 * NaN where 0 is no count.
 * @param {Facts} facts @param {number} event @param {number} count @param {boolean} isUnseen the heap of its tasks
 */
function knownCount(facts, event, count, isUnseen = false) {
	const { lacksZero, isWeighed } = facts.events[event];
	return !count && (lacksZero || (isUnseen && isWeighed)) ? NaN : count;
}

/** @param {Facts} facts @param {number} event @param {Amount} amount @returns {Amount} */
function knownAmount(facts, event, amount, isUnseen = false) {
	return Number.isNaN(knownCount(facts, event, amount.count, isUnseen))
		? { ...amount, count: NaN, estimate: NaN } : amount;
}

/**
 * What goes before a count that is only a part.
 * @param {Facts} facts @param {number} event @param {number} count @param {boolean} isUnseen
 */
function partMark(facts, event, count, isUnseen) {
	return isUnseen && facts.events[event].isWeighed && Boolean(count) && ">";
}

/** The tasks whose heap cannot be seen. Each has empty gaps, which hold for all later times. */
class UnseenHeap {
	/** @param {Cube} cube */
	constructor(cube) {
		const { facts, marks, codes, series, facets } = cube, cause = facts.causes.indexOf("uncounted");
		const isOfHeap = facts.series.map(([first]) => first && facts.events[first.event].isWeighed);
		this.cube = cube;
		/** @type {Map<number, number>} by facet: the first slice in which it is unseen */
		this.firstSlices = new Map();
		for (let cell = isOfHeap.includes(true) ? marks.length : 0; cell--;)
			if (isOfHeap[series[cell]] && codes[marks[cell] % codes.length] >> CAUSE_SHIFT === cause)
				this.firstSlices.set(facets[cell], Math.floor(marks[cell] / codes.length));
		this.first = Infinity;
		/** @type {{isLevel: boolean, sums: number[]}[]} for each event of the heap: its sums before each slice */
		this.running = [];
	}

	/** So that nothing is withheld from the sums that follow() needs. */
	forget() {
		this.first = Infinity;
	}

	/**
	 * Once the cube has its sums for what it is narrowed to.
	 * @param {Amounts[]} byMark
	 */
	follow(byMark) {
		const { cube } = this, { events, gapCauses } = cube.facts;
		for (const [facet, slice] of this.firstSlices) if (cube.passes[facet]) this.first = Math.min(this.first, slice);
		this.running = events.flatMap(({ isWeighed, isLevel, isPeak }, event) => {
			let sum = 0;
			return isWeighed && !isPeak ? { isLevel, sums: [0, ...gapCauses.map((_, from) =>
				sum += cube.account(byMark[event], { from, to: from + 1 }).count)] } : [];
		});
	}

	/**
	 * Whether no other heap is in the stretch. The report itself has judged the whole page.
	 * @param {Stretch} stretch
	 */
	isAll({ from, to }) {
		return this.first < to && (to - from < this.cube.slices || this.cube.narrowing.isActive) &&
			this.running.every(({ isLevel, sums }) => sums[to] === (isLevel ? 0 : sums[from]));
	}

	/**
	 * The values of a field that have any, before a slice.
	 * @param {FacetField} field @param {number} to @param {Uint8Array} [passes] by facet
	 */
	values(field, to, passes) {
		return new Set([...this.firstSlices].filter(([facet, slice]) => slice < to && (!passes || passes[facet]))
			.map(([facet]) => field.byFacet[facet]));
	}

	/**
	 * By node: above 0 if it has stacks of a command that has any. The total is not marked.
	 * @param {Tree} tree @param {Stretch} stretch
	 */
	nodes(tree, { to }) {
		const { facts, nodes, facets, passes, firstCells } = this.cube, comm = facetField(facts, "comm");
		const values = this.values(comm, to, passes), marked = new Float64Array(tree.parents.length);
		for (let cell = values.size && firstCells[to]; cell--;)
			if (passes[facets[cell]] && values.has(comm.byFacet[facets[cell]]))
				marked[tree.ends ? tree.ends[nodes[cell]] : nodes[cell]] = 1;
		return values.size ? addToCallers(marked, tree).fill(0, 0, 1) : marked;
	}

	/**
	 * Whether a function ran in no other command.
	 * @param {Period} period @param {boolean[]} chosen by label
	 */
	hasAllOf(period, chosen) {
		if (this.first >= period.stretch.to) return false;
		const { tree } = this.cube, sums = period.byNode(tree);
		const marks = this.nodes(tree, period.stretch).filter((_, node) =>
			chosen[tree.labels[node]] && sums.some(({ counts }) => counts[node]));
		return marks.length > 0 && marks.every(Boolean);
	}
}
