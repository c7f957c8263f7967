/* The low bits of a cell's code; the cause is above them. */
const SAMPLE = 0, GAP = 1, KIND_BITS = 3, HAS_TASK = 4, CAUSE_SHIFT = 3;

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
		const cells = next();
		this.sums = new Float64Array(next());
		this.firstSums = new Uint32Array(cells);
		this.nodes = new Uint32Array(cells);
		this.rows = new Uint32Array(cells);
		this.series = new Uint32Array(cells);
		this.facets = new Uint32Array(cells);
		/** The slice times the number of `codes`, plus the place of the cell's code among them. */
		this.marks = new Uint32Array(cells);
		/** @type {number[]} */
		this.codes = [];
		this.firstCells = new Uint32Array(this.slices + 1).fill(cells);
		this.readCells(next);
		/** For each event, where each series has it: itself, or the parts that it is the sum of. */
		this.terms = facts.events.map(({ unavailable }, event) => facts.series.map((columns) =>
			columns.flatMap((column, place) => {
				const part = facts.events[column.event], isPart = event > 0 && part.partOf === event;
				// A wait is no sample of the sum that it is part of.
				return !unavailable && (column.event === event || isPart)
					? { place: place + 1, factor: column.factor, hasSamples: !(isPart && part.isWait) } : [];
			})));
		this.narrowing = new Narrowing(facts, false);
		this.passes = this.narrowing.passes();
		this.byMark = this.allByMark = this.sumByMark();
	}

	/** @param {Narrowing} narrowing */
	narrow(narrowing) {
		this.narrowing = narrowing;
		this.passes = narrowing.passes();
		this.byMark = narrowing.isActive ? this.sumByMark() : this.allByMark;
	}

	sumByMark() {
		return this.sum(this.whole, this.slices * this.codes.length, this.marks);
	}

	/** @param {() => number} next */
	readCells(next) {
		const { nodes, rows, facets, series, marks, firstSums, sums, codes } = this;
		const widths = this.facts.series.map(({ length }) => length), places = new Int16Array(256).fill(-1);
		let slice = 0, node = 0, sum = 0;
		this.firstCells[0] = 0;
		for (let cell = 0; cell < nodes.length; cell++) {
			for (let skipped = next(); skipped; skipped--) {
				this.firstCells[++slice] = cell;
				node = 0;
			}
			nodes[cell] = node += next();
			rows[cell] = next();
			facets[cell] = next();
			series[cell] = next();
			const code = next();
			if (places[code] < 0) places[code] = codes.push(code) - 1;
			marks[cell] = places[code];
			firstSums[cell] = sum;
			for (let left = widths[series[cell]]; left >= 0; left--) sums[sum++] = next();
			// From here on, that is the number of its samples.
			if ((code & KIND_BITS) !== SAMPLE) sums[firstSums[cell]] = 0;
		}
		for (slice = 0; slice < this.slices; slice++)
			for (let cell = this.firstCells[slice]; cell < this.firstCells[slice + 1]; cell++)
				marks[cell] += slice * codes.length;
	}

	/**
	 * Each count of one event, whatever the page is narrowed to.
	 * @param {number} event @param {(facet: number, slice: number, count: number) => void} take
	 */
	visit(event, take) {
		const { firstCells, firstSums, facets, series, sums } = this, terms = this.terms[event];
		for (let slice = 0, cell = 0; slice < this.slices; slice++)
			for (; cell < firstCells[slice + 1]; cell++)
				for (const { place } of terms[series[cell]]) take(facets[cell], slice, sums[firstSums[cell] + place]);
	}

	/**
	 * For each event. All are summed in one pass, as a click has a tenth of a second for several.
	 * @param {Stretch} stretch @param {number} size above every group @param {Uint32Array} groups by cell
	 * @returns {Amounts[]}
	 */
	sum(stretch, size, groups) {
		const all = this.terms.map((bySeries) => {
			const counts = new Float64Array(size), isExact = bySeries.flat().every(({ factor }) => factor === 1);
			return { counts, samples: new Float64Array(size), estimates: isExact ? counts : new Float64Array(size) };
		});
		const plans = this.facts.series.map((_, one) =>
			this.terms.flatMap((bySeries, event) => bySeries[one].map(({ place, factor, hasSamples }) => {
				const { counts, samples, estimates } = all[event];
				return { place, factor, hasSamples, counts, samples, estimates };
			})));
		const { passes, facets, series, firstSums, sums } = this, end = this.firstCells[stretch.to];
		for (let cell = this.firstCells[stretch.from]; cell < end; cell++) {
			if (!passes[facets[cell]]) continue;
			const plan = plans[series[cell]], first = firstSums[cell], group = groups[cell], samples = sums[first];
			for (let step = 0; step < plan.length; step++) {
				const to = plan[step], count = sums[first + to.place];
				if (to.hasSamples) to.samples[group] += samples;
				if (!count) continue;
				to.counts[group] += count;
				if (to.estimates !== to.counts) to.estimates[group] += count * to.factor;
			}
		}
		return all;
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
