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
	const difference = (/** @type {Contrast} */ row) => ["\u2212", "", "+"][Math.sign(differenceOf(row)) + 1] +
		formatCount(eventCalled(facts, row.event), Math.abs(differenceOf(row)));
	return [
		mean("base"),
		mean("new"),
		{ title: "difference", key: differenceOf, cell: (row) => span(row.verdict, difference(row)) },
		{
			title: "change",
			key: (row) => orNaN(row.change),
			cell: (row) => html("b", { class: row.verdict },
				datum(orNaN(row.change), row.change === null ? row.new ? "new" : "" : formatChange(row.change))),
		},
		{ title: "half \u2190 \u2192 double", style: "centred", cell: whisker },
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

/** @param {string} title @param {(row: Change) => string} nameOf @returns {Column<Change>} */
function nameColumn(title, nameOf) {
	return {
		title,
		style: "text wide",
		key: nameOf,
		cell: (row) => span("", html("span", { class: "name clipped", title: inert(nameOf(row)) }, inert(nameOf(row))),
			row.object && objectName(row.object)),
	};
}

/** @param {ComparisonFacts} facts @param {Result} result @param {number} number */
function totalsCard(facts, result, number) {
	const table = new Table([nameColumn("event", (row) => row.event), ...contrastColumns(facts)]);
	table.show(result.rows.filter((row) => row.symbol === "[total]" && row.object === null));
	return card(`totals-${number}`, "Totals", [span("key", "means over the runs")], table.node);
}

/** @param {ComparisonFacts} facts @param {Result} result @param {number} number */
function functionsCard(facts, result, number) {
	const rows = result.rows.filter((row) => row.symbol !== "[total]" || row.object !== null);
	const names = [...new Set(rows.map((row) => row.event))];
	const others = facts.fields.filter((field) => !["symbol", "object"].includes(field));
	const nameOf = (/** @type {Change} */ row) => "\u00a0".repeat(row.depth || 0) +
		[row.symbol, ...others.map((field) => row[field])].filter((text) => text !== null).join(" ");
	const table = new Table([nameColumn("function", nameOf), ...contrastColumns(facts)]);
	const tally = span("key"), note = html("p", { class: "note" });
	const show = (/** @type {number} */ index) => {
		const chosen = rows.filter((row) => row.event === names[index]);
		const clear = chosen.filter((row) => row.verdict !== "unclear");
		const isTree = chosen.some((row) => row.depth);
		table.show(isTree ? chosen : [...clear, ...chosen.filter((row) => row.verdict === "unclear")]);
		tally.textContent = `${grouped(clear.length)} of ${grouped(chosen.length)} clearly changed`;
		refill(note, [eventCalled(facts, names[index]).borrows && "These counts go where another event's " +
			"samples fell, so functions shorter than a period are blended."]);
	};
	show(0);
	return rows.length > 0 && card(`functions-${number}`, "Functions",
		[tally, menu("Event", [...names.entries()], 0, show)], table.node, note);
}
