/**
 * The call tree of one event. A frame is as wide as its two means together, so that what came and
 * what went both show. Only a clear change has a colour.
 * @param {ComparisonFacts} facts @param {Change[]} rows in the tree's order
 * @param {number} top the row that fills the width, or -1 @param {(row: number) => void} zoom
 */
function changeFrames(facts, rows, top, zoom) {
	const size = (/** @type {Change} */ row) => orNaN(row.base) + orNaN(row.new);
	const depthOf = (/** @type {number} */ at) => rows[at].depth || 0;
	const first = Math.max(top, 0), least = top < 0 ? 0 : depthOf(top);
	const whole = top < 0 ? rows.reduce((sum, row) => sum + (row.depth ? 0 : size(row)), 0) : size(rows[top]);
	const lefts = [0], frames = [];
	for (let at = first; at < rows.length && (top < 0 || at === top || depthOf(at) > least); at++) {
		const row = rows[at], depth = depthOf(at) - least, width = 100 * size(row) / whole;
		const event = eventCalled(facts, row.event), name = inert(row.symbol || "");
		const means = `${formatCount(event, orNaN(row.base))} \u2192 ${formatCount(event, orNaN(row.new))}`;
		frames.push(fill(button(name, () => zoom(at === top ? -1 : at)), {
			class: `frame ${row.verdict}`,
			title: `${name}\n${means} ${row.change === null ? "" : formatChange(row.change)}, ${row.verdict}`,
			style: `left: ${lefts[depth]}%; width: ${width}%; top: ${20 * depth}px`,
		}, []));
		lefts[depth + 1] = lefts[depth];
		lefts[depth] += width;
	}
	return fill(html("div", { style: `height: ${20 * lefts.length}px` }), {}, frames);
}

/** @param {ComparisonFacts} facts @param {Result | undefined} tree @param {number} number */
function changeFlameCard(facts, tree, number) {
	const all = tree ? tree.rows.filter((row) => typeof row.depth === "number") : [];
	const names = [...new Set(all.map((row) => row.event))], view = html("div", { class: "change-flame" });
	/** @type {(event: number, top: number) => void} */
	const show = (event, top) => {
		const rows = all.filter((row) => row.event === names[event]);
		refill(view, [changeFrames(facts, rows, top, (row) => show(event, row))]);
	};
	if (!all.length) return false;
	show(0, -1);
	return card(`flame-${number}`, "Where it changed",
		[span("key", span("more", "more"), " ", span("less", "less"), " grey: no clear change"),
			menu("Event", [...names.entries()], 0, (event) => show(event, -1))],
		view, html("p", { class: "note" }, "Callers are on top. Click a frame to zoom, and again to zoom out."));
}
