/** @param {number} share */
function formatChange(share) {
	const size = 100 * Math.abs(share), sign = share > 0 ? "+" : share < 0 ? "\u2212" : "";
	/* Only all of it is -100%. */
	if (share > -1 && share <= -0.995) return `${sign}${Math.min(size, 99.9).toFixed(1)}%`;
	return `${sign}${size >= 9.95 || !size ? grouped(size) : size.toPrecision(2)}%`;
}

/** @param {Contrast} row */
function differenceOf(row) {
	return orNaN(row.new) - orNaN(row.base);
}

/** @param {ComparisonFacts} facts @param {string | null} name */
function eventCalled(facts, name) {
	return facts.events.find((event) => event.name === name) || facts.events[0];
}

/**
 * From half on the left to double on the right, by ratio. An interval may run off either end.
 * @param {Contrast} row
 */
function whisker({ change, low, high, verdict }) {
	const at = (/** @type {number} */ share) => clamp(50 + 50 * Math.log2(Math.max(1 + share, 0)), 0, 100);
	const end = high === null ? 100 : at(high);
	return span(`whisker ${verdict}`, html("i", { class: "zero" }),
		low !== null && html("i", { class: "span", style: `left: ${at(low)}%; right: ${100 - end}%` }),
		change !== null && html("i", { class: "point", style: `left: ${at(change)}%` }));
}

/** @param {Contrast} row */
function intervalCell({ low, high }) {
	if (low === null) return "";
	if (low === -1 && high === null) return "unbounded";
	return span("", datum(low, formatChange(low)),
		...high === null ? [" or more"] : [" to ", datum(high, formatChange(high))]);
}

/** @param {ComparisonFacts} facts @returns {Column<Contrast>[]} */
function contrastColumns(facts) {
	/** @type {(side: "base" | "new") => Column<Contrast>} */
	const mean = (side) => ({
		title: side,
		key: (row) => orNaN(row[side]),
		cell: (row) => span("", row.estimated && "~", countDatum(eventCalled(facts, row.event), orNaN(row[side]))),
	});
	const difference = (/** @type {Contrast} */ row) => (["\u2212", "", "+"][Math.sign(differenceOf(row)) + 1] || "") +
		formatCount(eventCalled(facts, row.event), Math.abs(differenceOf(row)));
	return [
		{
			title: "change",
			key: (row) => orNaN(row.change),
			cell: (row) => html("b", { class: row.verdict },
				datum(orNaN(row.change), row.change === null ? row.new ? "new" : "" : formatChange(row.change)),
				row.verdict === "unclear" && (orNaN(row.low) > 0 || orNaN(row.high) < 0) && "?"),
		},
		mean("base"),
		mean("new"),
		{ title: "difference", key: differenceOf, cell: (row) => span(row.verdict, difference(row)) },
		{ title: "half \u2190 \u2192 double", style: "centred aside", cell: whisker },
		{ title: "95% interval", key: (row) => orNaN(row.low), cell: intervalCell },
		{
			title: "p",
			style: "dim",
			key: (row) => orNaN(row.p),
			cell: ({ p }) => datum(orNaN(p), p === null ? "" : p < 0.001 ? "<0.001" : p.toFixed(3)),
		},
		{ title: "verdict", style: "text", key: (row) => row.verdict, cell: (row) => span(row.verdict, row.verdict) },
	];
}

/** @param {Change} row */
function isTotal(row) {
	return row.symbol === "[total]" && row.object === null;
}

/** @param {ComparisonFacts} facts @param {Change} row */
function nameParts(facts, row) {
	const others = facts.fields.filter((field) => !["symbol", "object"].includes(field)).map((field) => row[field]);
	// The rows of `facts.tree` lack those other fields.
	return [row.symbol ?? (row.object && fileName(row.object)), ...others]
		.filter((part) => part !== null && part !== undefined).map(String);
}

/** @param {ComparisonFacts} facts @param {Change} row */
function rowName(facts, row) {
	return nameParts(facts, row).join(" ") || "[unknown]";
}

/** @param {ComparisonFacts} facts @param {Change} row @param {Pattern} pattern */
function rowFits(facts, row, pattern) {
	return [rowName(facts, row), ...nameParts(facts, row)].some((name) =>
		pattern.fitsLabel([name, row.object, USER_FRAME, 0, 0]));
}

/**
 * What the rows are, as a card's title and as that of its first column.
 * @param {ComparisonFacts} facts
 */
function rowTitles({ calls, root, upward, isTree, children, fields }) {
	const column = fields.includes("symbol") ? ["function", ...fields.filter((field) =>
		field !== "symbol" && field !== "object")].join(", ") : fields.join(", ");
	const title = calls ? `${calls === "region" ? "Regions" : "System calls"}, for each call`
		: root ? `${upward ? "Callers" : "Callees"} of ${inert(root)}`
			: isTree ? "Call tree, with callees"
				: (column === "function" ? "Functions" : `By ${inert(column)}`) + (children ? ", with callees" : "");
	return { title, column };
}

class TotalsCard {
	/** @param {ComparisonFacts} facts @param {Result} result @param {number} number */
	constructor(facts, result, number) {
		this.rows = result.rows.filter(isTotal);
		/** @type {Table<Contrast>} */
		this.table = new Table(`totals-${number}`, [
			{ title: "event", style: "text wide", key: (row) => row.event,
				cell: (row) => span("", html("span", { class: "name clipped", title: inert(row.event) },
					inert(row.event))) },
			...contrastColumns(facts)]);
		this.node = card(`totals-${number}`, "Totals", [span("key", "means over the runs")], this.table.node);
	}

	show() {
		this.table.show(this.rows);
	}
}

/** The rows of one variant, for one event at a time. */
class ChangesCard {
	/** @param {ComparisonFacts} facts @param {Result} result @param {number} number */
	constructor(facts, result, number) {
		const key = `functions-${number}`, { title, column } = rowTitles(facts);
		this.facts = facts;
		this.rows = result.rows.filter((row) => !isTotal(row));
		this.events = [...new Set(this.rows.map((row) => row.event))];
		this.isWhole = true;
		this.menu = new Menu("Event", `${key}.event`, [...this.events.entries()]);
		this.table = new Table(key, /** @type {Column<Change>[]} */ ([
			{ title: column, style: "text wide", key: (row) => rowName(facts, row), cell: (row) => this.nameCell(row) },
			...contrastColumns(facts)]));
		this.tally = span("key");
		this.note = note();
		this.node = card(key, title, [this.tally, this.menu.node], this.table.node, this.note);
		this.node.hidden = !this.rows.length;
	}

	/**
	 * An indent says who called it only while every row is in its place.
	 * @param {Change} row
	 */
	nameCell(row) {
		const name = rowName(this.facts, row), depth = this.isWhole && this.table.sorted < 0 ? row.depth || 0 : 0;
		return html("span", { style: `padding-left: min(${depth}ch, 50%)` },
			html("span", { class: "name clipped", title: inert(name) }, fitToCell(name)),
			row.object && fill(objectName(row.object), { class: "name dim clipped aside" }, []));
	}

	/** @param {Pattern | null} pattern */
	show(pattern) {
		if (this.node.hidden) return;
		const { facts } = this, event = this.events[this.menu.read()];
		const rows = this.rows.filter((row) => row.event === event && (!pattern || rowFits(facts, row, pattern)));
		const clear = rows.filter((row) => row.verdict !== "unclear");
		this.isWhole = !pattern;
		this.table.show(facts.isTree ? rows : [...clear, ...rows.filter((row) => row.verdict === "unclear")]);
		this.tally.textContent = `${grouped(clear.length)} of ${grouped(rows.length)} clearly changed`;
		refill(this.note, [facts.calls && "Each figure is the mean of one call. ",
			facts.isTree && this.isWhole && this.table.sorted < 0 &&
				`Below a name are its ${facts.upward ? "callers" : "callees"}. `,
			eventCalled(facts, event).borrows && !facts.calls && "These counts go where another event's " +
				"samples fell, so functions shorter than a period are blended."]);
	}
}
