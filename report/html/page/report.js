/** @param {Period} whole */
function reportHeader({ facts, accounts }) {
	const [first, ...others] = facts.sources;
	const samples = accounts[facts.mainEvent].samples;
	return pageHeader(first.subject || first.path, [
		others.length ? `${first.path} and ${others.length} more, summed` : first.path,
		formatDuration(facts.sources.reduce((most, source) => Math.max(most, source.duration), 0)),
		`${grouped(samples)} samples`,
		...facts.someTasks || facts.lacksCode ? ["after filters"] : [],
	]);
}

/** Draws each part from the choices. */
class ReportPage {
	/** @param {Cube} cube @param {Spans} spans */
	constructor(cube, spans) {
		const { facts } = cube, select = (/** @type {Choice} */ choice) => {
			choices.change(choice);
			if (choice.function) requestAnimationFrame(() => this.chosen.node.scrollIntoView({ block: "nearest" }));
		};
		this.cube = cube;
		this.spans = spans;
		this.period = new Period(cube, cube.whole);
		/** @type {Search | null} */
		this.search = null;
		this.field = new SearchField();
		this.scope = html("div", { id: "scope", class: "grow" });
		this.chips = html("div", { class: "chips" });
		this.clear = button("Show all", () => choices.change(Object.fromEntries(
			["time", "threads", ...facts.facetFields.map(({ name }) => `where.${name}`)].map((key) => [key, ""]))));
		this.reach = note("This is said of the whole page.");
		this.timeline = new Timeline(cube, spans);
		this.flame = new FlameCard(this.period);
		this.chosen = new FunctionCard(facts, select);
		this.rows = new RowsCard(this.period, select);
		this.calls = new CallsCard(spans);
		this.waits = new WaitsCard(spans);
		this.groups = new GroupCard(this.period);
		this.ledger = new Ledger(this.period);
	}

	open() {
		const { sentences, report } = this.cube.facts;
		document.body.append(reportHeader(this.period), html("main", {},
			sentences.length > 0 && html("section", { class: "answer", id: "opening" },
				...sentences.map((sentence) => html("h2", {}, inert(sentence))), this.reach),
			findingsCard(report.findings),
			html("div", { class: "toolbar" }, this.scope, this.chips, this.clear, this.field.node),
			...[this.timeline, this.flame, this.chosen, this.rows, this.calls, this.calls.explanation, this.waits,
				this.groups, this.ledger].map(({ node }) => node)));
		choices.start(() => this.draw());
	}

	describeScope() {
		const { cube, period } = this, threads = cube.narrowing.tids.length;
		return [
			html("b", {}, period.isTimed ? describeStretch(cube, period.stretch) : "Whole recording",
				threads > 0 && `, ${threads} thread${threads > 1 ? "s" : ""}`), " ",
			html("code", { class: "command" }, inert(cube.facts.command + period.flags())),
		];
	}

	/** What the URL names may not be in this page. */
	choosePeriod() {
		const { cube, period } = this, [from, to] = choices.get("time").split("-").map(Number);
		const stretch = Number.isInteger(from) && Number.isInteger(to) && from < to && to <= cube.slices
			? { from, to } : cube.whole;
		const narrowing = new Narrowing(cube.facts, true), { key, isActive } = cube.narrowing;
		const isOther = narrowing.key !== key || narrowing.isActive !== isActive;
		if (isOther) cube.narrow(narrowing);
		if (isOther || stretch.from !== period.stretch.from || stretch.to !== period.stretch.to)
			this.period = new Period(cube, stretch);
	}

	draw() {
		const pattern = this.field.read(), { calls } = this.spans, call = calls[choices.index("call", calls.length)];
		if (pattern && this.search?.pattern.text === pattern.text) this.search.pattern = pattern;
		else this.search = pattern && new Search(this.cube, pattern);
		this.choosePeriod();
		const { period, search } = this;
		refill(this.scope, this.describeScope());
		refill(this.chips, period.narrowing.chips());
		this.clear.hidden = this.reach.hidden = period.isWhole;
		this.timeline.show(period, pattern);
		this.rows.show(period, search);
		this.chosen.show(period);
		this.groups.show(period);
		this.ledger.show(period);
		// These measure the page, which is cheapest once the rest is in place.
		this.calls.show(period, pattern, call);
		this.waits.show(period, pattern, call);
		this.flame.show(period, search);
	}
}

openPage(async () => {
	const [facts, cells, spans] = await Promise.all([loadFacts(), loadBytes("cube"), loadBytes("spans")]);
	const cube = new Cube(facts, cells);
	new ReportPage(cube, new Spans(cube, spans)).open();
});
