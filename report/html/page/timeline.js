const TICKS = 8, TICK_PIXELS = 110;
/** A finger chooses a stretch once it has gone so far, and clearly sideways. */
const SWIPE_PIXELS = 16, SWIPE_SLOPE = 0.4;

/**
 * Every digit, in a form that --time reads.
 * @param {number} ns @param {number} size decides the unit
 */
function exactTime(ns, size, space = "") {
	const [unit, name] = size >= 1e9 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : [1e3, "us"];
	return (ns / unit).toFixed(Math.log10(unit)).replace(/\.?0*$/, "") + space + name;
}

/** @param {Times} times @param {boolean} isOpen it goes on to the end */
function timeFlag({ from, to }, isOpen = false) {
	return ` --time ${exactTime(from, to)},${isOpen ? "" : exactTime(to, to)}`;
}

/** @param {number} from @param {number} to @param {number} pixels */
function timeTicks(from, to, pixels) {
	const every = roundStep(Math.max((to - from) / clamp(pixels / TICK_PIXELS, 2.5, TICKS), 1)), ticks = [];
	for (let time = Math.ceil(from / every) * every; time < from + 0.94 * (to - from); time += every) ticks.push(time);
	return ticks;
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

/** Every event, metric, thread and region over time. A drag or the keys choose a stretch. */
class Timeline {
	/** @param {Cube} cube @param {Spans} spans */
	constructor(cube, spans) {
		const { facts } = cube;
		this.cube = cube;
		this.tasks = facts.facetFields.filter(({ name }) => name === "tid" || name === "region")
			.map((field) => new TaskLanes(cube, spans, field));
		this.cursor = this.anchor = 0;
		/** @type {Amounts[] | null} what the lanes were drawn from */
		this.byMark = null;
		/** @type {Lane[]} */
		this.lanes = [];
		/** @type {HTMLElement[]} */
		this.totals = [];
		/** @type {string[]} by slice: why it has no counts, or nothing */
		this.emptiness = [];
		this.names = html("div");
		this.plots = html("div");
		this.keys = html("div", { class: "keys" });
		this.axis = html("div", { class: "axis" });
		this.bands = ["outside", "outside", "chosen", "cursor"].map((style) => this.band(style, cube.whole));
		this.plot = html("div", { class: "plot", tabindex: 0, role: "application", "aria-label": "Timeline" },
			...runsOf(facts.off).map((run) => this.band("of-off", run)),
			...runsOf(facts.gapCauses.map(Boolean)).map((run) => this.band("of-shadow", run)),
			this.plots, ...this.tasks.map(({ plots }) => plots), this.axis, ...this.bands);
		this.readout = html("div", { class: "readout", "aria-live": "polite" });
		this.node = card("timeline", "Timeline", [this.keys], html("div", { class: "timeline" },
			html("div", {}, this.names, ...this.tasks.map(({ names }) => names)), this.plot), this.readout);
		this.hasPath = spans.legs.length > 0;
		this.listenToPointer();
		this.listenToKeys();
		this.rest();
	}

	/**
	 * A slice is idle only if nothing at all ran in it, which a page made with filters cannot tell.
	 */
	findEmptiness() {
		const { cube } = this, { facts } = cube, isFiltered = facts.someTasks || facts.lacksCode;
		const quiet = isFiltered ? "nothing selected" : facts.tracksTime &&
			facts.report.complete ? "idle" : "no readouts";
		/** @type {(byMark: Amounts[], from: number) => boolean} */
		const isEmpty = (byMark, from) => byMark.map((amounts) => cube.account(amounts, { from, to: from + 1 }))
			.every(({ count, samples }) => !count && !samples);
		return facts.gapCauses.map((causes, slice) => causes || facts.off[slice] || !isEmpty(cube.byMark, slice) ? ""
			: isEmpty(cube.allByMark, slice) ? quiet : "nothing selected");
	}

	drawLanes() {
		const { cube } = this, { facts } = cube;
		const byEvent = (this.byMark = cube.byMark).map((_, event) => cube.accountsBySlice(event));
		this.lanes = [
			...byEvent.map((slices, event) => eventLane(cube, event, slices)),
			...facts.metrics.map((metric) => metricLane(cube, metric, byEvent)),
		];
		this.totals = this.lanes.map(() => html("b"));
		this.emptiness = this.findEmptiness();
		const reasons = [...new Set(this.emptiness)].filter(Boolean);
		const styleOf = (/** @type {string} */ why) => why === "nothing selected" ? "of-unselected" : "of-idle";
		refill(this.names, this.lanes.map((lane, i) => html("div", { class: "lane-name" },
			html("span", { class: "dim clipped", title: inert(lane.name) }, inert(lane.name)), this.totals[i])));
		refill(this.plots, [...reasons.flatMap((why) =>
			runsOf(this.emptiness.map((one) => one === why)).map((run) => this.band(styleOf(why), run))),
		...this.lanes.map((lane) => lane.plot)]);
		refill(this.keys, [
			span("key", `per ${exactTime(facts.step, facts.step, " ")}`),
			legendKey("of-sampled", "sampled"), legendKey("of-gap", "gap"), legendKey("of-tail", "tail"),
			facts.gapCauses.some(Boolean) && legendKey("of-shadow", "where a gap built up"),
			...reasons.map((why) => legendKey(styleOf(why), why)),
			facts.off.includes(true) && legendKey("of-off", "switched off"),
			...this.tasks[0].hasStates ? STATES.map(([, state]) => legendKey(`of-${state}`, state)) : [],
			this.hasPath && legendKey("of-path", "critical path"),
		]);
	}

	drawAxis() {
		const { from, step } = this.cube.facts, length = this.cube.slices * step;
		refill(this.axis, timeTicks(from, from + length, innerWidth - 190).map((time) =>
			html("span", { style: `left: ${100 * (time - from) / length}%` }, exactTime(time, from + length, " "))));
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

	/** @param {Period} period @param {Pattern | null} pattern */
	show(period, pattern) {
		if (this.byMark !== this.cube.byMark) this.drawLanes();
		this.drawAxis();
		for (const lanes of this.tasks) lanes.show(pattern);
		const { from, to } = period.stretch, [before, after, chosen] = this.bands;
		this.place(before, { from: 0, to: from });
		this.place(after, { from: to, to: this.cube.slices });
		this.place(chosen, period.stretch).hidden = to - from === this.cube.slices;
		this.lanes.forEach((lane, i) => refill(this.totals[i], [lane.over(period)]));
	}

	/** @param {number} wanted @param {TaskLane} [task] whose numbers are told in place of the totals */
	point(wanted, task) {
		const slice = this.cursor = clamp(wanted, 0, this.cube.slices - 1);
		const { causes, gapCauses } = this.cube.facts, stretch = { from: slice, to: slice + 1 };
		const gaps = causes.filter((_, cause) => gapCauses[slice] >> cause & 1);
		this.place(this.bands[3], stretch);
		refill(this.readout, [
			html("b", {}, describeStretch(this.cube, stretch)),
			...task ? task.lanes.describe(task.value, slice)
				: this.lanes.map((lane) => span("", `${inert(lane.name)} `, html("b", {}, lane.at(slice)))),
			this.emptiness[slice] && span("tag", this.emptiness[slice]),
			this.cube.facts.off[slice] && span("tag", "switched off"),
			gaps.length > 0 && span("tag", `gap: ${gaps.join(", ")}`),
		]);
	}

	rest() {
		this.bands[3].hidden = true;
		refill(this.readout, ["Drag to narrow the page to a stretch, or click the lane of a thread or a region. " +
			"Keys: \u2190 \u2192 move, with Shift they select, Esc clears."]);
	}

	/** @param {Stretch} stretch */
	choose({ from, to }) {
		choices.change({ time: to - from < this.cube.slices ? `${from}-${to}` : "" });
	}

	/** @param {PointerEvent} event @returns {TaskLane | undefined} */
	taskUnder({ clientX, clientY }) {
		const lane = document.elementFromPoint(clientX, clientY)?.closest("[data-field]");
		const lanes = this.tasks.find(({ field }) => field.name === lane?.getAttribute("data-field"));
		return lanes && { lanes, value: Number(lane?.getAttribute("data-value")) };
	}

	select() {
		this.choose({ from: Math.min(this.anchor, this.cursor), to: Math.max(this.anchor, this.cursor) + 1 });
	}

	listenToPointer() {
		const { plot } = this;
		let pressed = { x: NaN, y: NaN, time: "" }, dragged = false;
		const follow = (/** @type {PointerEvent} */ event) => {
			const { left, width } = plot.getBoundingClientRect();
			this.point(Math.floor((event.clientX - left) / width * this.cube.slices), this.taskUnder(event));
		};
		/** @type {(event: PointerEvent) => [across: number, down: number, least: number]} */
		const movement = (event) => [Math.abs(event.clientX - pressed.x), Math.abs(event.clientY - pressed.y),
			event.pointerType === "touch" ? SWIPE_PIXELS : 2];
		plot.addEventListener("pointerdown", (event) => {
			if (event.button) return;
			plot.setPointerCapture(event.pointerId);
			follow(event);
			[this.anchor, dragged] = [this.cursor, false];
			pressed = { x: event.clientX, y: event.clientY, time: choices.get("time") };
		});
		plot.addEventListener("pointermove", (event) => {
			const [across, down, least] = movement(event);
			follow(event);
			if (!plot.hasPointerCapture(event.pointerId)) return;
			dragged = dragged || (across > least && (event.pointerType !== "touch" || down < SWIPE_SLOPE * across));
			if (dragged) this.select();
		});
		plot.addEventListener("pointerup", (event) => {
			const [across, down, least] = movement(event), task = this.taskUnder(event);
			if (!plot.hasPointerCapture(event.pointerId) || dragged || across > least || down > SWIPE_PIXELS) return;
			if (task) this.cube.narrowing.toggle(task.lanes.field, task.value);
			else this.choose(this.cube.whole);
		});
		// The browser has taken the swipe for a scroll.
		plot.addEventListener("pointercancel", () => dragged && choices.change({ time: pressed.time }));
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
