/* The low bits of a cell's code; the cause is above them. */
const SAMPLE = 0, GAP = 1, KIND_BITS = 3, HAS_TASK = 4, CAUSE_SHIFT = 3, CODES = 128;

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

/** @param {Amounts} amounts @param {number} index @returns {Amount} */
function amountAt({ counts, samples, estimates }, index) {
	return { count: counts[index], samples: samples[index], estimate: Math.round(estimates[index]) };
}

/** @param {number} size @returns {Amounts} */
function noAmounts(size) {
	return { counts: new Float64Array(size), samples: new Float64Array(size), estimates: new Float64Array(size) };
}

/** The cells of cube.h, in order of time, and their sums over any stretch. */
class Cube {
	/** @param {Facts} facts @param {Uint8Array} bytes */
	constructor(facts, bytes) {
		const next = varintReader(bytes);
		this.facts = facts;
		this.slices = facts.gapCauses.length;
		this.whole = { from: 0, to: this.slices };
		this.parents = new Uint32Array(next());
		this.labels = new Uint32Array(this.parents.length);
		for (let node = 0; node < this.parents.length; node++) {
			this.parents[node] = node - next();
			this.labels[node] = next();
		}
		const cells = next();
		this.sums = new Float64Array(next());
		this.firstSums = new Uint32Array(cells);
		this.nodes = new Uint32Array(cells);
		this.rows = new Uint32Array(cells);
		this.series = new Uint32Array(cells);
		this.threads = new Uint16Array(cells);
		this.regions = new Uint16Array(cells);
		/** The slice times CODES, plus the code. */
		this.marks = new Uint32Array(cells);
		this.firstCells = new Uint32Array(this.slices + 1).fill(cells);
		this.readCells(next);
		/** @type {number[]} the tids of the chosen threads; none for all */
		this.picked = [];
		/** @type {boolean[]} by thread */
		this.passes = [];
		/** @type {Amounts[]} for each event */
		this.byMark = [];
		this.pick([]);
	}

	/** @param {number[]} tids */
	pick(tids) {
		this.picked = tids;
		this.passes = this.facts.threads.map(({ tid }) => !tids.length || tids.includes(tid));
		this.byMark = this.facts.events.map((_, event) =>
			this.sum(event, this.whole, this.slices * CODES, (cell) => this.marks[cell]));
	}

	/** @param {Stretch} stretch */
	holdsAll(stretch) {
		return stretch.to - stretch.from === this.slices && !this.picked.length;
	}

	/** @param {() => number} next */
	readCells(next) {
		let slice = 0, node = 0, sum = 0;
		this.firstCells[0] = 0;
		for (let cell = 0; cell < this.nodes.length; cell++) {
			for (let skipped = next(); skipped; skipped--) {
				this.firstCells[++slice] = cell;
				node = 0;
			}
			this.nodes[cell] = node += next();
			this.rows[cell] = next();
			this.threads[cell] = next();
			this.regions[cell] = next();
			const series = this.series[cell] = next();
			this.marks[cell] = slice * CODES + next();
			this.firstSums[cell] = sum;
			for (let left = this.facts.series[series].length; left >= 0; left--) this.sums[sum++] = next();
		}
	}

	/**
	 * @param {number} event @param {Stretch} stretch
	 * @param {(cell: number, count: number, factor: number, hasSamples: boolean) => void} take
	 */
	visit(event, stretch, take, ofAllThreads = false) {
		const { events, series: known } = this.facts;
		for (let part = 0; part < events.length && !events[event].unavailable; part++) {
			if (part !== event && !(event && events[part].partOf === event)) continue;
			// A wait is no sample of the sum that it is part of.
			const hasSamples = part === event || !events[part].isWait;
			const columns = known.map((all) => all.findIndex((one) => one.event === part));
			for (let cell = this.firstCells[stretch.from]; cell < this.firstCells[stretch.to]; cell++) {
				const series = this.series[cell], column = columns[series];
				if (column >= 0 && (ofAllThreads || this.passes[this.threads[cell]]))
					take(cell, this.sums[this.firstSums[cell] + 1 + column], known[series][column].factor,
						hasSamples);
			}
		}
	}

	/**
	 * @param {number} event @param {Stretch} stretch @param {number} size above every group
	 * @param {(cell: number) => number} groupOf
	 */
	sum(event, stretch, size, groupOf) {
		const amounts = noAmounts(size), { counts, samples, estimates } = amounts;
		this.visit(event, stretch, (cell, count, factor, hasSamples) => {
			const group = groupOf(cell);
			counts[group] += count;
			estimates[group] += count * factor;
			if (hasSamples && (this.marks[cell] & KIND_BITS) === SAMPLE)
				samples[group] += this.sums[this.firstSums[cell]];
		});
		return amounts;
	}

	/** @param {number} event @param {Stretch} stretch */
	sumByRow(event, stretch) {
		return this.sum(event, stretch, this.facts.report.rows.length, (cell) => this.rows[cell]);
	}

	/** @param {number} event @param {Stretch} stretch */
	accountOf(event, stretch) {
		return this.account(this.byMark[event], stretch);
	}

	/**
	 * Each node with its callees.
	 * @param {number} event @param {Stretch} stretch @param {Tree} tree
	 */
	sumByNode(event, stretch, { parents, nodeOf }) {
		const amounts = this.sum(event, stretch, parents.length, (cell) => nodeOf(this.nodes[cell]));
		for (const values of Object.values(amounts))
			for (let node = parents.length - 1; node; node--) values[parents[node]] += values[node];
		return amounts;
	}

	/** @param {Amounts} byMark @param {Stretch} stretch @returns {Account} */
	account({ counts, samples, estimates }, stretch) {
		const byCause = this.facts.causes.map(() => 0);
		const sum = { count: 0, samples: 0, estimate: 0, sampled: 0, gap: 0, tail: 0, ofTasks: 0, byCause };
		for (let mark = stretch.from * CODES; mark < stretch.to * CODES; mark++) {
			const count = counts[mark], kind = mark & KIND_BITS;
			sum.samples += samples[mark];
			if (!count) continue;
			sum.count += count;
			sum.estimate += estimates[mark];
			sum[kind === SAMPLE ? "sampled" : kind === GAP ? "gap" : "tail"] += count;
			if (kind === GAP) byCause[mark % CODES >> CAUSE_SHIFT] += count;
			if (mark & HAS_TASK) sum.ofTasks += count;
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
