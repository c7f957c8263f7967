/** @param {Result} result @param {Digest} digest @param {string[]} subjects the base's and the new one's */
function answerCard(result, { answer, gate, judgement, parting }, subjects) {
	const sides = [result.base, result.new].map((path, side) => subjects[side] &&
		note(`${side ? "new" : "base"}: ${inert(path)}, `,
			html("code", {}, inert(subjects[side]))));
	return html("section", { class: `answer ${result.rows[0].verdict}` },
		html("h2", {}, inert(answer)),
		gate && html("p", { class: `gate ${judgement}` }, inert(gate)),
		parting && html("p", {}, inert(parting)), ...sides);
}

openPage(async () => {
	/** @type {ComparisonFacts} */
	const facts = await loadFacts();
	const { results, findings } = facts.comparison;
	const runs = [results[0].runs[0], ...results.map((result) => result.runs[1])];
	const field = new SearchField(), work = new WorkCard(facts);
	const cards = results.map((result, i) => {
		const tree = facts.isTree ? result : facts.tree.results[i];
		return [new TotalsCard(facts, result, i), ...tree ? [new ChangeFlameCard(facts, tree, i)] : [],
			new ChangesCard(facts, result, i)];
	});
	document.body.append(
		pageHeader(`${results.map((result) => result.new).join(", ")} against ${results[0].base}`,
			[`runs of each, the base first: ${runs.join(", ")}`]),
		html("main", {},
			...results.map((result, i) =>
				answerCard(result, facts.digests[i], [facts.subjects[0], facts.subjects[i + 1]])),
			findingsCard(findings),
			html("div", { class: "toolbar" },
				html("div", { id: "scope", class: "grow" }, html("code", { class: "command" }, inert(facts.command))),
				field.node),
			work.node,
			...results.flatMap((result, i) => [
				results.length > 1 && html("h2", { class: "variant" }, inert(`${result.new} against ${result.base}`)),
				...cards[i].map(({ node }) => node), ...facts.digests[i].notes.map((text) => note(inert(text))),
			])));
	choices.start(() => {
		const pattern = field.read();
		for (const one of [work, ...cards.flat()]) one.show(pattern);
	});
});
