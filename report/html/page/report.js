/** Changes of one kind that follow each other so closely, as in a drag, are one step for Back. */
const ONE_STEP_MS = 800;

/** @param {Period} whole */
function reportHeader({ facts, accounts }) {
	const [first, ...others] = facts.sources;
	const samples = accounts[facts.mainEvent].samples;
	return pageHeader(first.subject || first.path, [
		others.length ? `${first.path} and ${others.length} more, summed` : first.path,
		formatDuration(facts.sources.reduce((most, source) => Math.max(most, source.duration), 0)),
		`${grouped(samples)} samples`,
		...facts.someTasks ? ["only some tasks or CPUs"] : [],
	]);
}

/** Holds the view, which is all that the user has chosen, and passes it to each part and the URL. */
class ReportPage {
	/** @param {Cube} cube */
	constructor(cube) {
		const change = (/** @type {View} */ part) => this.change(part);
		const select = (/** @type {Choice} */ choice) => {
			change(choice);
			if (choice.function) requestAnimationFrame(() => this.chosen.node.scrollIntoView({ block: "nearest" }));
		};
		this.cube = cube;
		this.period = new Period(cube, cube.whole);
		/** @type {View} */
		this.view = {};
		this.pending = false;
		this.lastStep = { keys: "", at: 0, isNew: false };
		this.search = html("input", { type: "search", placeholder: "Search  ( / )", "aria-label": "Search" });
		this.scope = html("div", { id: "scope", class: "grow" });
		this.clear = button("Show all", () => change({ time: "", threads: "" }));
		this.tasks = new TaskLanes(cube, (tids) => change({ threads: tids.join(",") }));
		this.timeline = this.newTimeline();
		this.flame = new Flame(this.period, change);
		this.chosen = new FunctionCard(cube.facts, select);
		this.rows = new Rows(this.period, select, change);
		this.ledger = new Ledger(this.period);
		this.search.addEventListener("input", () => change({ search: this.search.value }));
		addEventListener("popstate", () => this.readUrl());
		addEventListener("keydown", (event) => {
			if (event.key !== "/" || event.target === this.search) return;
			event.preventDefault();
			this.search.select();
			this.search.focus();
		});
	}

	newTimeline() {
		this.tasks.draw();
		return new Timeline(this.cube, this.tasks, ({ from, to }) =>
			this.change({ time: to - from < this.cube.slices ? `${from}-${to}` : "" }));
	}

	open() {
		document.body.append(reportHeader(this.period), html("main", {},
			findingsCard(this.cube.facts.report.findings),
			html("div", { class: "toolbar" }, this.scope, this.clear, this.search),
			this.timeline.node, this.flame.node, this.chosen.node, this.rows.node, this.ledger.node));
		this.readUrl();
	}

	readUrl() {
		this.view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
		this.search.value = this.view.search || "";
		this.lastStep = { keys: "", at: 0, isNew: false };
		this.draw();
	}

	writeUrl() {
		const hash = `#${new URLSearchParams(Object.entries(this.view).filter(([, value]) => value))}`;
		if (hash !== (location.hash || "#"))
			history[this.lastStep.isNew ? "pushState" : "replaceState"](null, "", hash);
		this.lastStep.isNew = false;
	}

	/**
	 * A drag may report many moves in one frame.
	 * @param {View} part
	 */
	change(part) {
		const keys = `${Object.keys(part)}`, at = performance.now(), last = this.lastStep;
		const goesOn = keys === last.keys && at - last.at < ONE_STEP_MS && ["time", "search"].includes(keys);
		this.lastStep = { keys, at, isNew: last.isNew || !goesOn };
		Object.assign(this.view, part);
		if (!this.pending) requestAnimationFrame(() => {
			this.writeUrl();
			this.draw();
		});
		this.pending = true;
	}

	describeScope() {
		const { cube, period: { stretch } } = this, { facts, picked } = cube;
		const times = [stretch.from, stretch.to].map((slice) => cube.timeOf(slice));
		const isAll = stretch.to - stretch.from === cube.slices, isTimed = !isAll || facts.from || facts.limit;
		const [from, to] = times.map((time) => exactTime(time, times[1]));
		const tids = picked.join(",") || facts.tids;
		return [
			html("b", {}, isTimed ? describeStretch(cube, stretch) : "Whole recording",
				picked.length > 0 && `, ${picked.length} thread${picked.length > 1 ? "s" : ""}`), " ",
			html("code", { class: "dim" }, inert(facts.command), tids && ` --tid ${tids}`,
				Boolean(isTimed) && ` --time ${from},${isAll && !facts.limit ? "" : to}`),
		];
	}

	/** What the URL names may not be in this page. */
	choosePeriod() {
		const { cube, view } = this, [from, to] = (view.time || "").split("-").map(Number);
		const stretch = Number.isInteger(from) && Number.isInteger(to) && from < to && to <= cube.slices
			? { from, to } : cube.whole;
		const tids = (view.threads || "").split(",").filter(Boolean).map(Number)
			.filter((tid) => tid >= 0 && cube.facts.threads.some((thread) => thread.tid === tid));
		const repicks = `${tids}` !== `${cube.picked}`;
		if (repicks) {
			const old = this.timeline.node, focused = document.activeElement?.getAttribute("data-tid");
			cube.pick(tids);
			this.timeline = this.newTimeline();
			old.replaceWith(this.timeline.node);
			/** @type {HTMLElement | null} */ (document.querySelector(`[data-tid="${focused}"]`))?.focus();
		}
		if (repicks || stretch.from !== this.period.stretch.from || stretch.to !== this.period.stretch.to)
			this.period = new Period(cube, stretch);
	}

	draw() {
		const { view } = this, search = view.search?.trim() ? new Search(this.cube, view.search) : null;
		this.pending = false;
		this.choosePeriod();
		refill(this.scope, this.describeScope());
		this.clear.hidden = this.period.isWhole;
		this.timeline.show(this.period);
		this.rows.show(this.period, search, view.sort || "");
		this.chosen.show(this.period, view);
		this.ledger.show(this.period);
		this.flame.show(this.period, search, view);
	}
}

openPage(async () => {
	const [facts, bytes] = await Promise.all([loadFacts(), loadBytes("cube")]);
	new ReportPage(new Cube(facts, bytes)).open();
});
