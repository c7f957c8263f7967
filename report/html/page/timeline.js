const TICKS = 8, TICK_PIXELS = 110;

/**
 * Every digit, in a form that --time reads.
 * @param {number} ns @param {number} size decides the unit
 */
function exactTime(ns, size, space = "") {
	const [unit, name] = size >= 1e9 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : [1e3, "us"];
	return (ns / unit).toFixed(Math.log10(unit)).replace(/\.?0*$/, "") + space + name;
}

/** @param {Cube} cube @param {Stretch} stretch */
function describeStretch(cube, { from, to }) {
	const end = cube.timeOf(to);
	return `${exactTime(cube.timeOf(from), end, " ")} to ${exactTime(end, end, " ")}`;
}

/** @param {boolean[]} flags @returns {Stretch[]} */
function runsOf(flags) {
	const runs = [];
	for (let from = 0, to; (from = flags.indexOf(true, from)) >= 0; from = to) {
		for (to = from; flags[to];) to++;
		runs.push({ from, to });
	}
	return runs;
}

/** Every event and metric over time. A drag or the keys choose a stretch. */
class Timeline {
	/** @param {Cube} cube @param {TaskLanes} tasks @param {(stretch: Stretch) => void} choose */
	constructor(cube, tasks, choose) {
		const { facts } = cube;
		this.cube = cube;
		this.tasks = tasks;
		this.choose = choose;
		this.cursor = this.anchor = 0;
		const byEvent = cube.byMark.map((amounts) =>
			facts.gapCauses.map((_, from) => cube.account(amounts, { from, to: from + 1 })));
		this.lanes = [
			...byEvent.map((slices, event) => eventLane(cube, event, slices)),
			...facts.metrics.map((metric) => metricLane(cube, metric, byEvent)),
		];
		this.idle = facts.gapCauses.map((causes, slice) =>
			!causes && !facts.off[slice] && byEvent.every((slices) => !slices[slice].count && !slices[slice].samples));
		this.idleName = facts.tracksTime && facts.report.complete ? "idle" : "no readouts";
		this.totals = this.lanes.map(() => html("b"));
		this.bands = ["outside", "outside", "chosen", "cursor"].map((style) => this.band(style, cube.whole));
		this.plot = html("div", { class: "plot", tabindex: 0, role: "application", "aria-label": "Timeline" },
			...runsOf(this.idle).map((run) => this.band("of-idle", run)),
			...runsOf(facts.off).map((run) => this.band("of-off", run)),
			...runsOf(facts.gapCauses.map(Boolean)).map((run) => this.band("of-shadow", run)),
			...this.lanes.map((lane) => lane.plot), tasks.plots, this.axis(), ...this.bands);
		this.readout = html("div", { class: "readout", "aria-live": "polite" });
		this.node = this.frame();
		this.listenToPointer();
		this.listenToKeys();
		this.rest();
	}

	frame() {
		const names = this.lanes.map((lane, i) => html("div", { class: "lane-name" },
			html("span", { class: "dim clipped", title: inert(lane.name) }, inert(lane.name)), this.totals[i]));
		const keys = [
			span("key", `per ${exactTime(this.cube.facts.step, this.cube.facts.step, " ")}`),
			legendKey("of-sampled", "sampled"), legendKey("of-gap", "gap"), legendKey("of-tail", "tail"),
			this.cube.facts.gapCauses.some(Boolean) && legendKey("of-shadow", "where a gap built up"),
			legendKey("of-idle", this.idleName),
			this.cube.facts.off.includes(true) && legendKey("of-off", "switched off"),
			...this.tasks.hasStates ? STATES.map(([, state]) => legendKey(`of-${state}`, state)) : [],
		];
		return card("timeline", "Timeline", keys,
			html("div", { class: "timeline" }, html("div", {}, ...names, this.tasks.names), this.plot),
			this.readout);
	}

	axis() {
		const { from, step } = this.cube.facts, length = this.cube.slices * step;
		const every = roundStep(length / clamp(innerWidth / TICK_PIXELS - 1, 2, TICKS)), ticks = [];
		for (let time = Math.ceil(from / every) * every; time < from + 0.96 * length; time += every)
			ticks.push(html("span", { style: `left: ${100 * (time - from) / length}%` },
				exactTime(time, from + length, " ")));
		return html("div", { class: "axis" }, ...ticks);
	}

	/** @param {string} style @param {Stretch} stretch */
	band(style, stretch) {
		return this.place(html("div", { class: `band ${style}` }), stretch);
	}

	/** @param {HTMLElement} band @param {Stretch} stretch */
	place(band, { from, to }) {
		band.style.left = `${100 * from / this.cube.slices}%`;
		band.style.width = `${100 * (to - from) / this.cube.slices}%`;
		band.hidden = from === to;
		return band;
	}

	/** @param {Period} period */
	show(period) {
		const { from, to } = period.stretch, [before, after, chosen] = this.bands;
		this.place(before, { from: 0, to: from });
		this.place(after, { from: to, to: this.cube.slices });
		this.place(chosen, period.stretch).hidden = to - from === this.cube.slices;
		this.lanes.forEach((lane, i) => refill(this.totals[i], [lane.over(period)]));
	}

	/** @param {number} wanted */
	point(wanted) {
		const slice = this.cursor = clamp(wanted, 0, this.cube.slices - 1);
		const { causes, gapCauses } = this.cube.facts, stretch = { from: slice, to: slice + 1 };
		const gaps = causes.filter((_, cause) => gapCauses[slice] >> cause & 1);
		this.place(this.bands[3], stretch);
		refill(this.readout, [
			html("b", {}, describeStretch(this.cube, stretch)),
			...this.lanes.map((lane) => span("", `${inert(lane.name)} `, html("b", {}, lane.at(slice)))),
			this.idle[slice] && span("tag", this.idleName),
			this.cube.facts.off[slice] && span("tag", "switched off"),
			gaps.length > 0 && span("tag", `gap: ${gaps.join(", ")}`),
		]);
	}

	rest() {
		this.bands[3].hidden = true;
		refill(this.readout, ["Drag to narrow the page to a stretch; click threads to narrow it to them. " +
			"Keys: \u2190 \u2192 move, with Shift they select, Esc clears."]);
	}

	select() {
		this.choose({ from: Math.min(this.anchor, this.cursor), to: Math.max(this.anchor, this.cursor) + 1 });
	}

	listenToPointer() {
		const { plot } = this;
		let pressedAt = NaN, dragged = false;
		const follow = (/** @type {PointerEvent} */ event) => {
			const { left, width } = plot.getBoundingClientRect();
			this.point(Math.floor((event.clientX - left) / width * this.cube.slices));
		};
		plot.addEventListener("pointerdown", (event) => {
			if (event.button) return;
			plot.setPointerCapture(event.pointerId);
			follow(event);
			[this.anchor, pressedAt, dragged] = [this.cursor, event.clientX, false];
		});
		plot.addEventListener("pointermove", (event) => {
			follow(event);
			if (!plot.hasPointerCapture(event.pointerId)) return;
			dragged = dragged || Math.abs(event.clientX - pressedAt) > 2;
			if (dragged) this.select();
		});
		plot.addEventListener("pointerup", (event) => {
			if (plot.hasPointerCapture(event.pointerId) && !dragged) this.choose(this.cube.whole);
		});
		plot.addEventListener("pointerleave", () => this.rest());
	}

	listenToKeys() {
		const leap = Math.ceil(this.cube.slices / 20);
		const move = (/** @type {number} */ slices) => (/** @type {KeyboardEvent} */ event) => {
			this.point(this.cursor + slices);
			if (event.shiftKey) this.select();
			else this.anchor = this.cursor;
		};
		onKeys(this.plot, {
			ArrowLeft: move(-1), ArrowRight: move(1), PageUp: move(-leap), PageDown: move(leap),
			Home: move(-Infinity), End: move(Infinity),
			Escape: () => this.choose(this.cube.whole),
		});
		this.plot.addEventListener("blur", () => this.rest());
	}
}
