/* The marks of a span, as in spans.h. */
const IS_CUT = 3, IS_ON_PATH = 4, IS_TYPICAL = 8;

/** What span_output.c writes: single waits and calls, the critical path, and what was counted in the calls. */
class Spans {
	/** @param {Cube} cube @param {Uint8Array} bytes */
	constructor(cube, bytes) {
		const next = varintReader(bytes), { facts } = cube, details = new Map(facts.spanDetails);
		/** @returns {Span[]} */
		const readList = () => Array.from({ length: next() }, (_, id) => {
			const from = next(), length = next();
			return {
				id, from, length, to: from + length, recording: next(), tid: next(), series: next(), facet: next(),
				stack: next(), marks: next(), details: details.get(next()) || [],
				counts: new Map(Array.from({ length: next() }, () => [next(), next()])),
			};
		});
		this.facts = facts;
		this.stacks = readTree(next);
		this.waits = readList();
		this.calls = readList();
		this.legs = readList().sort((a, b) => a.from - b.from);
		this.pieces = Array.from({ length: next() }, () =>
			({ from: next(), count: next(), recording: next(), tid: next(), stack: next(), event: next() }));
		this.threadNames = threadNames(cube);
	}

	/**
	 * The innermost first.
	 * @param {Span} one
	 */
	framesOf(one) {
		const frames = [], { parents, labels } = this.stacks;
		for (let node = one.stack; node; node = parents[node]) frames.push(this.facts.spanLabels[labels[node]]);
		return frames;
	}

	/**
	 * A search finds a span by its name, its thread, a value or any frame.
	 * @param {Pattern | null} pattern @returns {(one: Span) => boolean}
	 */
	finder(pattern) {
		if (!pattern) return () => true;
		const { parents, labels } = this.stacks, within = new Uint8Array(parents.length);
		const found = this.facts.spanLabels.map((label) => pattern.fitsLabel(label));
		for (let node = 1; node < parents.length; node++)
			within[node] = within[parents[node]] || Number(found[labels[node]]);
		const series = this.facts.spanSeries.map(({ name }) => pattern.fits(name));
		/** @type {Map<unknown, boolean>} */
		const known = new Map();
		/** @type {(key: unknown, texts: () => string[]) => boolean} */
		const anyFits = (key, texts) =>
			known.get(key) ?? Boolean(known.set(key, texts().some((text) => pattern.fits(text))).get(key));
		return ({ stack, tid, details, series: number }) => Boolean(within[stack]) || series[number] ||
			anyFits(tid, () => [`${tid}`, this.threadNames.get(tid) || ""]) ||
			anyFits(details, () => details.map(([, value]) => value));
	}

	/**
	 * A column for the thread, and one for each field that any of them has.
	 * @param {Span[]} list @returns {Column<Span>[]}
	 */
	fieldColumns(list) {
		const names = new Set([...new Set(list.map(({ details }) => details))].flat().map(([name]) => name));
		const text = (/** @type {string} */ shown) =>
			html("span", { class: "name clipped short", title: shown }, shown);
		return [
			{ title: "thread", style: "text", key: ({ tid }) => tid, cell: ({ tid }) =>
				text(threadName(this.threadNames, tid)) },
			...[...names].map((name) => {
				const isNumber = list.every((one) => !Number.isNaN(Number(detailOf(one, name))));
				return {
					title: name,
					style: "text",
					key: (/** @type {Span} */ one) => isNumber ? parseFloat(detailOf(one, name)) : detailOf(one, name),
					cell: (/** @type {Span} */ one) => text(this.detailText(name, detailOf(one, name))),
				};
			}),
		];
	}

	/** @param {string} name @param {string} value */
	detailText(name, value) {
		return value && ["waker", "holder"].includes(name) ? threadName(this.threadNames, Number(value)) : inert(value);
	}

	/** @param {Span} one */
	describe(one) {
		return [
			html("b", {}, inert(this.facts.spanSeries[one.series].name), one.marks & IS_CUT ? " at least " : " ",
				countDatum(NANOSECONDS, one.length)),
			span("", `from ${exactTime(one.from, one.to, " ")}`),
			span("", "thread ", html("b", {}, threadName(this.threadNames, one.tid))),
			...one.details.map(([name, value]) =>
				span("", `${inert(name)} `, html("b", {}, this.detailText(name, value)))),
			Boolean(one.marks & IS_ON_PATH) && span("tag", "on the critical path"),
		];
	}

	/**
	 * The innermost frames outside the kernel, which say where in the program it was.
	 * @param {Span} one
	 */
	placeOf(one) {
		const frames = this.framesOf(one), outside = frames.filter((label) => label[2] !== KERNEL_FRAME);
		const names = (outside.length ? outside : frames).map((label) => inert(bareName(frameName(label))));
		return html("span", { class: "name clipped", title: names.join(" < ") }, names.slice(0, 6).join(" < "));
	}
}

/** @param {Span} one @param {string} name */
function detailOf({ details }, name) {
	return details.find((detail) => detail[0] === name)?.[1] ?? "";
}

/**
 * Its length, as a button that picks it.
 * @param {string} key for the URL @param {Span} one @param {number} length @param {(one: Span) => void} pick
 */
function spanSwitch(key, one, length, pick, mark = "") {
	return fill(button(mark, () => pick(one)),
		{ "aria-pressed": `${choices.get(key) === `${one.id}`}`, "data-key": `${key}.${one.id}`, class: "link" },
		[countDatum(NANOSECONDS, length)]);
}
