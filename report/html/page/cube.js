/* The low bits of a cell's code; the cause is above them. */
const SAMPLE = 0, GAP = 1, TAIL = 2, KIND_BITS = 3, HAS_TASK = 4, CAUSE_SHIFT = 3;

/** @param {Amounts} amounts @param {number} index @returns {Amount} */
function amountAt({ counts, samples, estimates }, index) {
	return { count: counts[index], samples: samples[index], estimate: Math.round(estimates[index]) };
}

/**
 * Adds each amount to the group that `groupOf` names.
 * @param {Amounts} amounts @param {ArrayLike<number>} groupOf @param {number} size above every group
 * @returns {Amounts}
 */
function regroup({ counts, samples, estimates }, groupOf, size) {
	const add = (/** @type {Float64Array} */ values) => {
		const sums = new Float64Array(size);
		for (let at = 0; at < values.length; at++) sums[groupOf[at]] += values[at];
		return sums;
	};
	const sums = add(counts);
	return { counts: sums, samples: add(samples), estimates: estimates === counts ? sums : add(estimates) };
}

/** The cells of cube.h, in order of time, and their sums over any stretch. */
class Cube {
	/** @param {Facts} facts @param {Uint8Array} bytes */
	constructor(facts, bytes) {
		const next = varintReader(bytes);
		this.facts = facts;
		this.slices = facts.gapCauses.length;
		this.whole = { from: 0, to: this.slices };
		this.tree = readTree(next);
		this.firstCells = new Uint32Array(this.slices + 1).map((_, slice) => slice && next());
		const cells = this.firstCells[this.slices];
		this.nodes = new Uint32Array(cells);
		this.rows = new Uint32Array(cells);
		this.series = new Uint32Array(cells);
		this.facets = new Uint32Array(cells);
		/** The slice times the number of `codes`, plus the place of the cell's code among them. */
		this.marks = new Uint32Array(cells);
		/** @type {number[]} */
		this.codes = [];
		this.readPlaces(next);
		this.columns = readColumns(this, next);
		this.tailed = this.findTailed();
		this.narrowing = new Narrowing(facts, false);
		this.passes = this.narrowing.passes();
		this.unseen = new UnseenHeap(this);
		this.byMark = this.allByMark = this.sumByMark();
		this.unseen.follow(this.byMark);
	}

	/** @param {Narrowing} narrowing */
	narrow(narrowing) {
		this.narrowing = narrowing;
		this.passes = narrowing.passes();
		this.unseen.forget();
		this.byMark = narrowing.isActive ? this.sumByMark() : this.allByMark;
		this.unseen.follow(this.byMark);
	}

	/** The facets in which a leader read a task's last counts. */
	findTailed() {
		const { marks, codes, series, facets, facts } = this, tailed = new Set();
		const isTail = codes.map((code) => (code & (KIND_BITS | HAS_TASK)) === (TAIL | HAS_TASK));
		const leads = facts.series.map(([first]) => first && facts.events[first.event].leader === first.event);
		for (let cell = 0; cell < marks.length; cell++)
			if (isTail[marks[cell] % codes.length] && leads[series[cell]]) tailed.add(facets[cell]);
		return /** @type {number[]} */ ([...tailed]);
	}

	sumByMark() {
		return this.sum(this.whole, this.slices * this.codes.length, this.marks);
	}

	/** @param {() => number} next */
	readPlaces(next) {
		const { nodes, rows, facets, series, marks, codes, firstCells } = this;
		const rowByNode = new Uint32Array(this.tree.parents.length), places = new Int16Array(256).fill(-1);
		for (const column of [nodes, facets])
			for (let cell = 0, last = 0; cell < nodes.length; cell++) column[cell] = last += signed(next());
		for (let cell = 0; cell < nodes.length; cell++) {
			const row = next();
			rows[cell] = row ? rowByNode[nodes[cell]] = row - 1 : rowByNode[nodes[cell]];
		}
		for (let cell = 0; cell < nodes.length; cell++) {
			const both = next(), code = both & 255;
			if (places[code] < 0) places[code] = codes.push(code) - 1;
			marks[cell] = places[code];
			series[cell] = both >>> 8;
		}
		for (let slice = 0, cell = 0; slice < this.slices; slice++)
			for (; cell < firstCells[slice + 1]; cell++) marks[cell] += slice * codes.length;
	}

	/**
	 * Each count of one event, whatever the page is narrowed to.
	 * @param {number} event @param {(facet: number, slice: number, count: number) => void} take
	 */
	visit(event, take) {
		const { facets } = this, { cells, values, firsts } = this.columns[event].counts;
		for (let slice = 0, at = 0; slice < this.slices; slice++)
			for (; at < firsts[slice + 1]; at++) take(facets[cells[at]], slice, values[at]);
	}

	/**
	 * The command would find another peak, or trace the path of each call of a region, and sums cannot.
	 * Or it would have no counts of the heap.
	 * @param {number} event @param {Stretch} stretch
	 */
	withholds(event, { from, to }) {
		const { facts, narrowing } = this;
		if (facts.events[event].isWeighed && this.unseen.isAll({ from, to })) return true;
		return facts.events[event].isPeak ? to - from < this.slices || narrowing.isActive
			: facts.events[event].isPath && narrowing.conditions.some(({ field }) => field.name === "region");
	}

	/**
	 * For each event. Events that share a column share its sums.
	 * @param {Stretch} stretch @param {number} size above every group @param {Uint32Array} groups by cell
	 * @returns {Amounts[]}
	 */
	sum(stretch, size, groups) {
		/** @type {Map<CellColumn, Float64Array>} */
		const known = new Map();
		return this.facts.events.map(({ isLevel }, event) => {
			const [counts, samples, estimates] = Object.values(this.columns[event]).map((column) => {
				const sums = known.get(column) || new Float64Array(size);
				if (this.withholds(event, stretch)) sums.fill(NaN);
				else if (!known.has(column)) this.add(sums, column, isLevel ? 0 : stretch.from, stretch.to, groups);
				known.set(column, sums);
				return sums;
			});
			return { counts, samples, estimates };
		});
	}

	/**
	 * @param {Float64Array} sums @param {CellColumn} column @param {number} from @param {number} to
	 * @param {Uint32Array} groups
	 */
	add(sums, { cells, values, firsts }, from, to, groups) {
		const { passes, facets } = this, end = firsts[to];
		for (let at = firsts[from]; at < end; at++)
			if (passes[facets[cells[at]]]) sums[groups[cells[at]]] += values[at];
	}

	/**
	 * One event's, as `report --time` gives it.
	 * @param {number} event @param {Stretch} stretch
	 */
	accountOf(event, { from, to }) {
		const account = this.account(this.byMark[event], { from: this.facts.events[event].isLevel ? 0 : from, to });
		return this.shown(event, { from, to }, account);
	}

	/** @param {number} event @param {Stretch} stretch @param {Account} account @returns {Account} */
	shown(event, stretch, account) {
		return this.withholds(event, stretch)
			? { ...account, count: NaN, estimate: NaN, samples: NaN, sampled: NaN, gap: NaN, tail: NaN }
			: { ...account, ...knownAmount(this.facts, event, account) };
	}

	/**
	 * For each slice. A level is that at its end.
	 * @param {number} event
	 */
	accountsBySlice(event) {
		const { isLevel } = this.facts.events[event];
		const slices = this.facts.gapCauses.map((_, from) => this.account(this.byMark[event], { from, to: from + 1 }));
		for (let slice = 1; isLevel && slice < slices.length; slice++)
			for (const part of /** @type {const} */ (["count", "samples", "estimate", "sampled", "gap", "tail"]))
				slices[slice][part] += slices[slice - 1][part];
		return slices.map((account, from) => this.shown(event, { from, to: from + 1 }, account));
	}

	/** @param {Amounts} byMark @param {Stretch} stretch @returns {Account} */
	account({ counts, samples, estimates }, stretch) {
		const byCause = this.facts.causes.map(() => 0), { codes } = this;
		const sum = { count: 0, samples: 0, estimate: 0, sampled: 0, gap: 0, tail: 0, ofTasks: 0, byCause };
		for (let mark = stretch.from * codes.length; mark < stretch.to * codes.length; mark++) {
			const count = counts[mark], code = codes[mark % codes.length], kind = code & KIND_BITS;
			sum.samples += samples[mark];
			if (!count) continue;
			sum.count += count;
			sum.estimate += estimates[mark];
			sum[kind === SAMPLE ? "sampled" : kind === GAP ? "gap" : "tail"] += count;
			if (kind === GAP) byCause[code >> CAUSE_SHIFT] += count;
			if (code & HAS_TASK) sum.ofTasks += count;
		}
		sum.estimate = Math.round(sum.estimate);
		return sum;
	}

	/**
	 * Where a slice begins, from the start of the recording.
	 * @param {number} slice
	 */
	timeOf(slice) {
		return Math.min(this.facts.from + slice * this.facts.step, this.facts.limit || Infinity);
	}
}
