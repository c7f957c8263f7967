/** @param {View} view @param {string | null} name @param {string | null} object @param {number} twin */
function isChosen(view, name, object, twin) {
	return name === view.function && (!view.object || (object === view.object && twin === Number(view.twin || 0)));
}

/** @param {string} text */
function cardNote(text) {
	return html("p", { class: "note" }, text);
}

/** @param {Label} label */
function startTag([, , , , start]) {
	return start > 0 && span("tag", `at 0x${start.toString(16)}`);
}

/** One function: its callers and callees over all paths, and its source lines. */
class FunctionCard {
	/** @param {Facts} facts @param {(choice: Choice) => void} select */
	constructor(facts, select) {
		this.facts = facts;
		this.select = select;
		this.events = [...facts.events.keys()].filter((event) => !facts.events[event].unavailable)
			.sort((a, b) => Number(b === facts.mainEvent) - Number(a === facts.mainEvent));
		this.body = html("div");
		this.name = html("b", { class: "name" });
		this.node = card("function", "Function", [button("Close", () => select(choiceOf("")))], this.name, this.body);
		this.node.hidden = true;
	}

	/**
	 * @template {{counts: number[]}} Row
	 * @param {string} id @param {Column<Row>[]} names @param {Row[]} rows @param {number[]} whole
	 */
	table(id, names, rows, whole, sorted = names.length) {
		const table = new Table([...names, ...this.events.map((event) => {
			const about = this.facts.report.events[event];
			return {
				title: about.name,
				key: (/** @type {Row} */ row) => row.counts[event],
				cell: (/** @type {Row} */ { counts }) =>
					span("", countDatum(about, counts[event]), shareBar(counts[event], whole[event])),
			};
		})], sorted);
		table.show(rows.filter(({ counts }) => counts.some(Boolean)));
		return fill(table.node, { id }, []);
	}

	/**
	 * As with report --callers and --callees, a stack counts once, at its outermost call.
	 * @param {Period} period @param {boolean[]} chosen by label
	 */
	neighbours({ cube, stretch }, chosen) {
		const { parents, labels, facts } = cube, within = new Uint8Array(parents.length), NO_LABEL = -1;
		const kindOf = (/** @type {number} */ node) => facts.labels[labels[node]][2];
		const isRoot = (/** @type {number} */ node) =>
			kindOf(node) < TASK_FRAME && kindOf(parents[node]) === TASK_FRAME;
		const cut = facts.rooted && cardNote(`This page was made with --${facts.rooted}, so it holds only that ` +
			`function's ${facts.rooted}. A page made without it has the callers and callees of every function.`);
		if (cut && labels.some((label, node) => isRoot(node) && !chosen[label])) return [cut];
		const sums = facts.events.map((_, event) => cube.sumByNode(event, stretch, downwardTree(cube)).counts);
		/** @type {Map<number, number[]>[]} */
		const [above, below, whole] = [new Map(), new Map(), new Map()];
		/** @type {(to: Map<number, number[]>, label: number, node: number, sign?: number) => void} */
		const add = (to, label, node, sign = 1) =>
			void to.set(label, sums.map((counts, event) => (to.get(label)?.[event] || 0) + sign * counts[node]));
		for (let node = 1; node < parents.length; node++) {
			const parent = parents[node];
			within[node] = within[parent] ? 2 : Number(chosen[labels[node]]);
			if (within[node] === 1) {
				add(above, isRoot(node) ? NO_LABEL : labels[parent], node);
				add(below, NO_LABEL, node);
				add(whole, NO_LABEL, node);
			} else if (within[parent] === 1) {
				add(below, labels[node], node);
				add(below, NO_LABEL, node, -1);
			}
		}
		/** @type {(id: string, title: string, rest: string, found: Map<number, number[]>) => Child} */
		const side = (id, title, rest, found) => (facts.rooted || id) === id && this.table(id, [{
			title,
			style: "text wide",
			cell: (/** @type {{label?: Label, counts: number[]}} */ { label }) => label && label[2] < TASK_FRAME
				? span("", nameLink(choiceOf(label[0], label[1], label[3]), this.select), startTag(label))
				: span("", span("name dim", label ? inert(frameName(label)) : rest)),
		}], [...found].map(([label, counts]) => ({ label: facts.labels[label], counts })), whole.get(NO_LABEL) || []);
		return [
			html("div", { class: "pair" }, side("callers", "called by", "[none]", facts.rooted ? below : above),
				side("callees", "calls", "[own]", below)),
			cut, facts.folded && cardNote("Calls that were merged into [small calls] are not counted here."),
		];
	}

	/** @param {Period} period @param {SourceLine[]} lines */
	lines(period, lines) {
		if (!this.facts.hasLines) return [cardNote("A page made from a pipe has no source lines.")];
		if (!lines.length) return [cardNote("It has no counts with a known source line.")];
		lines.sort((a, b) => Number(!a.path) - Number(!b.path) || (a.path || "").localeCompare(b.path || "") ||
			(a.line || 0) - (b.line || 0));
		const whole = this.facts.events.map((_, event) => sumOf(lines.map(({ counts }) => counts[event])));
		/** @type {Column<SourceLine>[]} */
		const names = [
			{ title: "line", style: "text dim", cell: ({ path, line }) => path && `${inert(fileName(path))}:${line}` },
			{ title: "source", style: "text source", cell: ({ path, text }) => text === null || !path
				? span("dim", text ?? "changed since the build") : html("code", { title: inert(text) }, inert(text)) },
		];
		return [this.table("lines", names, lines, whole, -1),
			!period.isWhole && cardNote("These lines are of the whole page, not of the chosen time or threads.")];
	}

	/** @param {Period} period @param {View} view */
	show(period, view) {
		this.node.hidden = !view.function;
		if (!view.function) return refill(this.body, []);
		const { facts } = this;
		const chosen = facts.labels.map(([name, object, kind, twin]) =>
			kind < TASK_FRAME && isChosen(view, name, object, twin));
		const labels = facts.labels.filter((_, label) => chosen[label]);
		const lines = facts.lines.filter(({ symbol, object, twin }) => isChosen(view, symbol, object, twin));
		const { size } = new Set([...labels.map(([, object, , twin]) => `${twin} ${object}`),
			...lines.map(({ object, twin }) => `${twin} ${object}`)]);
		refill(this.name, [inert(view.function), " ", labels.length === 1 && startTag(labels[0])]);
		refill(this.body, [
			size > 1 && cardNote(`${size} functions have this name, and are summed here. A frame chooses one.`),
			...facts.hasStacks ? this.neighbours(period, chosen) : [],
			...this.lines(period, lines),
		]);
	}
}
