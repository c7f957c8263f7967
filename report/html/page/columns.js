/**
 * The sums as encode_sums() writes them. For each cell: the number of its samples, and a count for each
 * event of its series.
 * @param {Cube} cube @param {() => number} next
 */
function readSums({ series, marks, codes, facts }, next) {
	const widths = facts.series.map(({ length }) => length), firsts = new Uint32Array(series.length);
	const isSample = codes.map((code) => Number((code & KIND_BITS) === SAMPLE));
	let size = 0;
	for (let cell = 0; cell < series.length; size += 1 + widths[series[cell++]]) firsts[cell] = size;
	const sums = new Float64Array(size), widest = widths.reduce((most, width) => Math.max(most, width), 0);
	for (let cell = 0; cell < series.length; cell++) sums[firsts[cell]] = next() * isSample[marks[cell] % codes.length];
	for (let place = 0; place < widest; place++) {
		const hasSign = facts.series.map((all) => place < all.length && facts.events[all[place].event].isLevel);
		for (let cell = 0; cell < series.length; cell++)
			if (place < widths[series[cell]])
				sums[firsts[cell] + 1 + place] = hasSign[series[cell]] ? signed(next()) : next();
	}
	return { sums, firsts };
}

/**
 * @param {Cube} cube @param {{sums: Float64Array, firsts: Uint32Array}} read
 * @param {[place: number, factor: number][][]} terms by series: what the column adds up
 * @returns {CellColumn}
 */
function makeColumn({ series, firstCells, slices }, { sums, firsts: firstSums }, terms) {
	const cells = new Uint32Array(series.length), values = new Float64Array(series.length);
	const firsts = new Uint32Array(slices + 1);
	let used = 0;
	for (let slice = 0, cell = 0; slice < slices; firsts[++slice] = used)
		for (; cell < firstCells[slice + 1]; cell++) {
			const own = terms[series[cell]];
			let value = 0;
			for (let term = 0; term < own.length; term++) value += sums[firstSums[cell] + own[term][0]] * own[term][1];
			cells[used] = cell;
			values[used] = value;
			if (value) used++;
		}
	const isFull = used > series.length / 2;
	return { cells: isFull ? cells : cells.slice(0, used), values: isFull ? values : values.slice(0, used), firsts };
}

/**
 * For each event. A column holds no zeros, and equal ones are made once, as a click has a tenth of a
 * second to sum them several ways.
 * @param {Cube} cube @param {() => number} next
 */
function readColumns(cube, next) {
	const { events, series } = cube.facts, read = readSums(cube, next);
	/** @type {Map<string, CellColumn>} */
	const known = new Map();
	return events.map(({ unavailable, isLevel, isPeak, isWeighed }, event) => {
		// It is in a series itself, or the parts that it is the sum of are.
		const parts = series.map((all) => all.map((part, place) => ({ ...part, place: place + 1 })).filter((part) =>
			!unavailable && (part.event === event || (event > 0 && events[part.event].partOf === event))));
		const column = (/** @type {(part: typeof parts[0][0]) => [number, number][]} */ termsOf) => {
			const terms = parts.map((all) => all.flatMap(termsOf));
			const key = JSON.stringify([terms, isLevel, isPeak, isWeighed]);
			const made = known.get(key) || makeColumn(cube, read, terms);
			known.set(key, made);
			return made;
		};
		return {
			counts: column(({ place }) => [[place, 1]]),
			// A wait is no sample of the sum that it is part of.
			samples: column((part) => part.event !== event && events[part.event].isWait ? [] : [[0, 1]]),
			estimates: column(({ place, factor }) => [[place, factor]]),
		};
	});
}
