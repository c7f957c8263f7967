const WAIT_LANE_HEIGHT = 22, WAIT_LANES = 16, FIRST_SPANS = 8;

/** Single waits in their threads' lanes, with their wakers and the critical path; and the longest of them. */
class WaitsCard {
	/** @param {Spans} spans */
	constructor(spans) {
		const { facts } = spans, pick = (/** @type {Span} */ wait) => {
			choices.change({ wait: choices.get("wait") === `${wait.id}` ? "" : `${wait.id}` });
		};
		this.spans = spans;
		/** @type {Times} */
		this.times = { from: 0, to: 0 };
		this.plot = new TimePlot("Waits by thread", spans, pick);
		/** @type {Table<Span>} */
		this.table = new Table("waits", [
			{ title: "length", key: (wait) => this.lengthOf(wait), cell: (wait) => spanSwitch("wait", wait,
				this.lengthOf(wait), pick, wait.marks & IS_CUT || this.lengthOf(wait) < wait.length ? ">" : "") },
			{ title: "from", key: ({ from }) => from, cell: ({ from }) => timeDatum(Math.max(from, this.times.from)) },
			{ title: "state", style: "text", key: (wait) => this.stateOf(wait), cell: (wait) =>
				span("", span(`swatch of-${this.stateOf(wait)}`), this.stateOf(wait)) },
			{ title: "path", key: ({ marks }) => marks & IS_ON_PATH, cell: ({ marks }) =>
				marks & IS_ON_PATH ? "yes" : "" },
			...spans.fieldColumns(spans.waits),
			{ title: "place < its callers", style: "text wide", cell: (wait) => span("", spans.placeOf(wait)) },
		], 0, FIRST_SPANS);
		this.title = span("key");
		this.picked = html("div", { id: "wait", class: "picked" });
		this.command = html("code", { class: "command" });
		const all = sumOf(facts.spanSeries.map(({ kind, count }) => kind ? 0 : count));
		this.node = card("waits", "Waits",
			[this.title, ...STATES.slice(1).map(([, state]) => legendKey(`of-${state}`, state)),
				spans.legs.length > 0 && legendKey("of-path", "critical path")],
			this.plot.node, this.picked, this.table.node,
			note("Click a wait for its stack and its waker. >: only this much is within the chosen time or was seen. " +
				"path: it held up the critical path. ", this.command),
			all > spans.waits.length && note(`The page holds the longest ${grouped(spans.waits.length)} of ` +
				`${grouped(all)} waits. One made with --time holds more of its stretch.`),
			facts.hasPath && !facts.hasWholePath &&
				note("The recording has no exit to begin at, so the path is that of its busiest thread."),
			facts.shortLegs > 0 && note(`The ${grouped(facts.shortLegs)} shortest parts of the path are left out.`));
		this.node.hidden = !spans.waits.length;
	}

	/** @param {Span} wait */
	lengthOf({ from, to }) {
		return Math.min(to, this.times.to) - Math.max(from, this.times.from);
	}

	/** @param {Span} wait */
	stateOf(wait) {
		return this.spans.facts.spanSeries[wait.series].name.startsWith("runnable") ? "runnable" : "blocked";
	}

	/** @param {Period} period @param {Pattern | null} pattern @param {Span | undefined} call narrows the time */
	show(period, pattern, call) {
		if (this.node.hidden) return;
		const { spans } = this, { passes } = period.cube, picked =
			spans.waits[choices.index("wait", spans.waits.length)];
		this.times = call ? period.timesOf(call) : period.times;
		const waits = spans.waits.filter((wait) => passes[wait.facet] && this.lengthOf(wait) > 0);
		const found = waits.filter(spans.finder(pattern));
		this.title.textContent = call ? "during the chosen call" : "";
		this.command.textContent = inert(`${spans.facts.plainCommand} --waits${period.flags(call && this.times)}`);
		this.table.show(found);
		this.paint(waits, new Set(found), picked, call);
		this.picked.hidden = !picked;
		refill(this.picked, !picked ? [] : [
			html("div", { class: "readout" }, ...spans.describe(picked),
				button("Close", () => choices.change({ wait: "" }))),
			html("ol", { class: "stack" }, ...spans.framesOf(picked).map((label) =>
				html("li", {}, span("name", inert(frameName(label))), " ", label[1] && objectName(label[1])))),
		]);
	}

	/**
	 * Those that the user has picked come first, then those of the path, and then those that waited most.
	 * @param {Span[]} waits @param {Span[]} legs @param {number[]} wanted
	 */
	chooseThreads(waits, legs, wanted) {
		/** @type {Map<number, number>} */
		const weights = new Map(wanted.filter(Boolean).map((tid) => [tid, Infinity]));
		for (const [list, factor] of /** @type {[Span[], number][]} */ ([[waits, 1], [legs, 1e9]]))
			for (const one of list) weights.set(one.tid, (weights.get(one.tid) || 0) + factor * this.lengthOf(one));
		const tids = [...weights].sort((a, b) => Number(a[1] < b[1]) - Number(a[1] > b[1])).map(([tid]) => tid);
		return { tids: tids.slice(0, WAIT_LANES).sort((a, b) => a - b), others: tids.length - WAIT_LANES };
	}

	/** @param {Span[]} waits @param {Set<Span>} found @param {Span} [picked] @param {Span} [call] */
	paint(waits, found, picked, call) {
		const { plot, spans } = this, legs = spans.legs.filter((leg) => this.lengthOf(leg) > 0);
		const waker = picked ? Number(detailOf(picked, "waker") || detailOf(picked, "holder")) : 0;
		const { tids, others } = this.chooseThreads(waits, legs, [call?.tid || 0, picked?.tid || 0, waker]);
		const tops = new Map(tids.map((tid, lane) => [tid, lane * WAIT_LANE_HEIGHT]));
		const left = Math.min(170, 0.34 * plot.node.clientWidth);
		const pen = plot.begin(this.times, left, tids.length * WAIT_LANE_HEIGHT);
		const colours = { blocked: themed("--blocked"), runnable: themed("--runnable") };
		if (others > 0) pen.fillText(`and ${grouped(others)} more`, 0, tids.length * WAIT_LANE_HEIGHT + 10);
		pen.fillStyle = themed("--text");
		for (const [tid, top] of tops) pen.fillText(threadName(spans.threadNames, tid), 0, top + 11, left - 6);
		for (const one of waits) {
			const top = tops.get(one.tid), from = plot.x(one.from), to = plot.x(one.to);
			if (top === undefined) continue;
			pen.globalAlpha = found.has(one) ? 1 : 0.25;
			pen.fillStyle = colours[this.stateOf(one)];
			pen.fillRect(from, top + 3, to - from > 3 ? to - from - 1 : Math.max(to - from, 0.5), WAIT_LANE_HEIGHT - 6);
			plot.marks.push({ one, left: from, right: to, y: top + WAIT_LANE_HEIGHT / 2 });
		}
		pen.globalAlpha = 1;
		this.paintPath(pen, legs, tops);
		if (picked && waits.includes(picked)) this.paintPicked(pen, picked, tops.get(picked.tid) || 0, tops.get(waker));
	}

	/** @param {CanvasRenderingContext2D} pen @param {Span[]} legs in order of time @param {Map<number, number>} tops */
	paintPath(pen, legs, tops) {
		const along = new Path2D(), across = new Path2D();
		let end = NaN, lastY = 0, lastCrossing = -Infinity;
		for (const leg of legs) {
			const y = orNaN(tops.get(leg.tid)) + WAIT_LANE_HEIGHT / 2, x = this.plot.x(leg.from);
			if (Number.isNaN(y)) continue;
			// Crossings that are closer would hide the waits behind them.
			if (leg.from === end && x - lastCrossing > 2) across.rect(lastCrossing = x, lastY, 1, y - lastY);
			along.rect(x, y - 1.5, Math.max(this.plot.x(leg.to) - x, 0.3), 3);
			[end, lastY] = [leg.to, y];
		}
		pen.fillStyle = themed("--path");
		pen.fill(along);
		pen.globalAlpha = 0.55;
		pen.fill(across);
		pen.globalAlpha = 1;
	}

	/**
	 * Its outline, and a line from the thread that ended it.
	 * @param {CanvasRenderingContext2D} pen @param {Span} wait @param {number} top @param {number | undefined} wakerTop
	 */
	paintPicked(pen, wait, top, wakerTop) {
		const from = this.plot.x(wait.from), to = this.plot.x(wait.to);
		Object.assign(pen, { strokeStyle: themed("--accent"), fillStyle: themed("--accent"), lineWidth: 2 });
		pen.strokeRect(from, top + 2, to - from, WAIT_LANE_HEIGHT - 4);
		if (wakerTop === undefined || wait.to > this.times.to) return;
		pen.fillRect(to - 1, top + WAIT_LANE_HEIGHT / 2, 2, wakerTop - top);
		pen.beginPath();
		pen.arc(to, wakerTop + WAIT_LANE_HEIGHT / 2, 4, 0, 2 * Math.PI);
		pen.fill();
	}
}
