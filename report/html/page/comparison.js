/** @param {Result} result @param {Digest} digest @param {string[]} subjects the base's and the new one's */
function answerCard(result, { answer, gate, parting }, subjects) {
	const sides = [result.base, result.new].map((path, side) => subjects[side] &&
		html("p", { class: "note" }, `${side ? "new" : "base"}: ${inert(path)}, `,
			html("code", {}, inert(subjects[side]))));
	return html("section", { class: `answer ${result.rows[0].verdict}` },
		html("h2", {}, inert(answer)),
		gate && html("p", { class: result.tripped ? "gate failed" : "gate" }, inert(gate)),
		parting && html("p", {}, inert(parting)), ...sides);
}

openPage(async () => {
	/** @type {ComparisonFacts} */
	const facts = await loadFacts();
	const { results, findings } = facts.comparison;
	const runs = [results[0].runs[0], ...results.map((result) => result.runs[1])];
	/** @type {Child[]} */
	const details = results.flatMap((result, i) => [
		results.length > 1 ? html("h2", { class: "variant" }, inert(`${result.new} against ${result.base}`)) : null,
		totalsCard(facts, result, i),
		changeFlameCard(facts, facts.tree.results[i], i),
		functionsCard(facts, result, i),
		...facts.digests[i].notes.map((note) => html("p", { class: "note" }, inert(note))),
	]);
	document.body.append(
		pageHeader(`${results.map((result) => result.new).join(", ")} against ${results[0].base}`,
			[`runs of each, the base first: ${runs.join(", ")}`]),
		html("main", {},
			...results.map((result, i) =>
				answerCard(result, facts.digests[i], [facts.subjects[0], facts.subjects[i + 1]])),
			findingsCard(findings), workCard(facts), ...details));
});
