/** @param {string | null} name @param {string | null} object @param {number} twin */
function isChosen(name, object, twin) {
	return name === choices.get("function") &&
		(!choices.get("object") || (object === choices.get("object") && twin === Number(choices.get("twin"))));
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
		/** Whether the function ran only where the heap cannot be seen. */
		this.isUnseen = false;
		this.body = html("div");
		this.name = html("b", { class: "name" });
		this.node = card("function", "Function", [button("Close", () => select(choiceOf("")))], this.name, this.body);
		this.node.hidden = true;
	}

	/**
	 * @template {{counts: number[]}} Row
	 * @param {string} id @param {Column<Row>[]} names @param {Row[]} rows @param {number[]} whole
	 */
	table(id, names, rows, whole) {
		const { facts, isUnseen } = this;
		const table = new Table(id, [...names, ...this.events.map((event) => {
			const about = this.facts.report.events[event];
			return {
				title: about.name,
				key: (/** @type {Row} */ row) => row.counts[event],
				cell: (/** @type {Row} */ { counts }) =>
					span("", countDatum(about, knownCount(facts, event, counts[event], isUnseen)),
						shareBar(counts[event], whole[event])),
			};
		})], names.length);
		table.show(rows.filter(({ counts }) => counts.some(Boolean)));
		return fill(table.node, { id }, []);
	}

	/**
	 * As with report --callers and --callees, a stack counts once, at its outermost call.
	 * @param {Period} period @param {boolean[]} chosen by label
	 */
	neighbours(period, chosen) {
		const { facts, tree } = period.cube, { parents, labels } = tree, NO_LABEL = -1;
		const within = new Uint8Array(parents.length), sums = period.byNode(tree).map(({ counts }) => counts);
		let recurses = false;
		const kindOf = (/** @type {number} */ node) => facts.labels[labels[node]][2];
		const isRoot = (/** @type {number} */ node) =>
			kindOf(node) < TASK_FRAME && kindOf(parents[node]) === TASK_FRAME;
		const cut = facts.rooted && note(`This page was made with --${facts.rooted}, so it holds only that ` +
			`function's ${facts.rooted}. A page made without it has the callers and callees of every function.`);
		if (cut && labels.some((label, node) => isRoot(node) && !chosen[label])) return [cut];
		/** @type {Map<number, number[]>[]} */
		const [above, below, whole] = [new Map(), new Map(), new Map()];
		/** @type {(to: Map<number, number[]>, label: number, node: number, sign?: number) => void} */
		const add = (to, label, node, sign = 1) =>
			void to.set(label, sums.map((counts, event) => (to.get(label)?.[event] || 0) + sign * counts[node]));
		for (let node = 1; node < parents.length; node++) {
			const parent = parents[node];
			within[node] = within[parent] ? 2 : Number(chosen[labels[node]]);
			if (!within[node] || !sums.some((counts) => counts[node])) continue;
			if (within[node] === 1) {
				add(above, isRoot(node) ? NO_LABEL : labels[parent], node);
				add(whole, NO_LABEL, node);
			} else if (within[parent] === 1) {
				add(below, labels[node], node);
			}
			// Its own counts are those at every depth, as in the table. An upward tree has none.
			const hasOwn = (/** @type {number} */ at) =>
				facts.rooted === "callers" ? within[at] === 1 : chosen[labels[at]];
			if (hasOwn(node)) add(below, NO_LABEL, node);
			if (hasOwn(parent)) add(below, NO_LABEL, node, -1);
			recurses = recurses || (within[node] === 2 && hasOwn(node));
		}
		const all = whole.get(NO_LABEL) || sums.map(() => 0), main = period.mainEvent, about =
			facts.report.events[main];
		/** @type {(id: string, title: string, rest: string, found: Map<number, number[]>) => Child} */
		const side = (id, title, rest, found) => (facts.rooted || id) === id && this.table(id, [{
			title,
			style: "text wide",
			cell: (/** @type {{label?: Label, counts: number[]}} */ { label }) => label && label[2] < TASK_FRAME
				? span("", nameLink(choiceOf(label[0], label[1], label[3]), this.select), startTag(label))
				: span("", span("name dim", label ? inert(frameName(label)) : rest)),
		}], [...found].map(([label, counts]) => ({ label: facts.labels[label], counts })), all);
		return [
			html("div", { class: "readout" }, span("", `${inert(about.name)} with callees `,
				countAndShare(about, knownCount(facts, main, all[main], this.isUnseen), period.accounts[main].count),
				" of the total.")),
			html("div", { class: "pair" }, side("callers", "called by", "[none]", facts.rooted ? below : above),
				side("callees", "calls", "[own]", below)),
			note("Shares are of the function with its callees.", recurses &&
				" It calls itself: the rows are those of its " +
				"outermost call, but [own] is that of every depth, so they overlap."),
			cut, facts.folded && note("Calls that were merged into [small calls] are not counted here."),
		];
	}

	/** @param {Period} period @param {SourceLine[]} lines */
	lines(period, lines) {
		if (!this.facts.hasLines) return [note("A page made from a pipe has no source lines.")];
		if (!lines.length) return [note("It has no counts with a known source line.")];
		lines.sort((a, b) => Number(!a.path) - Number(!b.path) || (a.path || "").localeCompare(b.path || "") ||
			(a.line || 0) - (b.line || 0));
		const whole = this.facts.events.map((_, event) => sumOf(lines.map(({ counts }) => counts[event])));
		/** @type {Column<SourceLine>[]} */
		const names = [
			{ title: "line", style: "text dim", key: (line) => lines.indexOf(line),
				cell: ({ path, line }) => path && `${inert(fileName(path))}:${line}` },
			{ title: "source", style: "text source", cell: ({ path, text }) => text === null || !path
				? span("dim", text ?? "changed since the build") : html("code", { title: inert(text) }, inert(text)) },
		];
		return [this.table("lines", names, lines, whole),
			note("The hottest come first, with their shares of the function's own counts."),
			!period.isWhole && note("These lines are of the whole page, not of what it is narrowed to.")];
	}

	/** @param {Period} period */
	show(period) {
		const name = choices.get("function");
		this.node.hidden = !name;
		if (!name) return refill(this.body, []);
		const { facts } = this;
		const chosen = facts.labels.map(([symbol, object, kind, twin]) =>
			kind < TASK_FRAME && isChosen(symbol, object, twin));
		this.isUnseen = period.cube.unseen.hasAllOf(period, chosen);
		const labels = facts.labels.filter((_, label) => chosen[label]);
		const lines = facts.lines.filter(({ symbol, object, twin }) => isChosen(symbol, object, twin));
		const { size } = new Set([...labels.map(([, object, , twin]) => `${twin} ${object}`),
			...lines.map(({ object, twin }) => `${twin} ${object}`)]);
		refill(this.name, [inert(name), " ", labels.length === 1 && startTag(labels[0])]);
		refill(this.body, [
			size > 1 && note(`${size} functions have this name, and are summed here. A frame chooses one.`),
			...facts.hasStacks ? this.neighbours(period, chosen) : [],
			...this.lines(period, lines),
		]);
	}
}
