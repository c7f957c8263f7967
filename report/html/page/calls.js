const CALL_PLOT_HEIGHT = 170, EVERY_NAME = -1;

/** How long each call took, over time. One can be picked. */
class CallsCard {
	/** @param {Spans} spans */
	constructor(spans) {
		const { facts, calls } = spans, pick = (/** @type {Span} */ call) => choices.change({
			call: choices.get("call") === `${call.id}` ? "" : `${call.id}`, "call.zoom": "", wait: "",
		});
		const lengths = new Float64Array(facts.spanSeries.length);
		for (const call of calls) lengths[call.series] += call.length;
		this.spans = spans;
		/** The series, of which the first have colours of their own. */
		this.order = [...lengths.keys()].filter((series) => facts.spanSeries[series].kind)
			.sort((a, b) => lengths[b] - lengths[a]);
		this.menu = new Menu("Name", "calls", [[EVERY_NAME, "all"], ...this.order.map((series) =>
			/** @type {[number, string]} */ ([series, this.nameOf(series)]))], EVERY_NAME);
		this.plot = new TimePlot("The length of each call", spans, pick);
		/** @type {Table<Span>} */
		this.table = new Table("calls", [
			{ title: "length", key: ({ length }) => length, cell: (call) =>
				spanSwitch("call", call, call.length, pick) },
			{ title: "from", key: ({ from }) => from, cell: ({ from }) => timeDatum(from) },
			{ title: "name", style: "text rest", key: ({ series }) => this.nameOf(series),
				cell: ({ series }) => span("name", inert(this.nameOf(series))) },
			...spans.fieldColumns(calls),
		], 0, FIRST_SPANS);
		this.key = html("div", { class: "readout" });
		this.tally = note();
		this.explanation = new CallExplanation(spans);
		this.node = card("calls", "Calls", [this.menu.node], this.plot.node, this.key, this.table.node, this.tally,
			facts.lacksCalls && note("Some calls are not shown, as they lack a field that a filter names."));
		this.node.hidden = !this.order.length && !facts.lacksCalls;
	}

	/** @param {number} series */
	nameOf(series) {
		const { kind, name } = this.spans.facts.spanSeries[series];
		return kind === "region" ? name : `${name}()`;
	}

	/** @param {number} series */
	colourOf(series) {
		const hue = OBJECT_HUES[this.order.indexOf(series)];
		return hue === undefined ? themed("--tail") : `hsl(${hue} 65% ${isDark() ? 66 : 42}%)`;
	}

	/** @param {Period} period @param {Pattern | null} pattern @param {Span | undefined} picked */
	show(period, pattern, picked) {
		this.explanation.show(period, pattern, picked);
		if (this.node.hidden) return;
		const { spans } = this, { times, cube: { passes } } = period, chosen = this.menu.read();
		const isChosen = (/** @type {number} */ series) => chosen === EVERY_NAME || series === chosen;
		const named = spans.calls.filter(({ series }) => isChosen(series));
		// As under --time, a call belongs where it ends.
		const calls = named.filter(({ facet, to }) => passes[facet] && times.from <= to && to < times.to);
		const found = calls.filter(spans.finder(pattern)), series = this.order.filter(isChosen);
		const [all, inexact] = /** @type {("count" | "inexact")[]} */ (["count", "inexact"])
			.map((part) => sumOf(series.map((one) => spans.facts.spanSeries[one][part])));
		this.table.show(found);
		this.paint(times, calls, new Set(found), picked);
		refill(this.key, series.slice(0, OBJECT_HUES.length).map((one) => span("key",
			html("span", { class: "swatch", style: `background: ${this.colourOf(one)}` }), inert(this.nameOf(one)))));
		refill(this.tally, [`${grouped(found.length)} call${found.length === 1 ? "" : "s"}. Click one to explain it.`,
			all > named.length && ` The page holds ${grouped(named.length)} of ${grouped(all)}: the slowest of each ` +
				"name, and an even sample of the rest.",
			inexact > 0 && ` ${grouped(inexact)} more have no known length.`]);
	}

	/** @param {Times} times @param {Span[]} calls @param {Set<Span>} found @param {Span | undefined} picked */
	paint(times, calls, found, picked) {
		const { plot } = this, pen = plot.begin(times, 52, CALL_PLOT_HEIGHT);
		if (!calls.length) return;
		const power = (/** @type {Span} */ call) => Math.log10(Math.max(call.length, 1));
		const low = Math.floor(calls.reduce((least, call) => Math.min(least, power(call)), Infinity));
		const high = Math.floor(calls.reduce((most, call) => Math.max(most, power(call)), 0)) + 1;
		const yOf = (/** @type {number} */ at) => 8 + (CALL_PLOT_HEIGHT - 16) * (high - at) / (high - low);
		for (let at = low; at <= high; at++) {
			pen.fillStyle = themed("--line");
			pen.fillRect(plot.left, Math.round(yOf(at)), plot.width, 1);
			pen.fillStyle = themed("--dim");
			pen.fillText(formatDuration(10 ** at).replace(/\.0+/, ""), 0, yOf(at));
		}
		const colours = new Map(this.order.map((series) => [series, this.colourOf(series)]));
		const size = calls.length > 2000 ? 2 : 4;
		for (const one of calls) {
			const left = plot.x(one.from), right = plot.x(one.to), y = yOf(power(one));
			pen.globalAlpha = found.has(one) ? 0.8 : 0.12;
			pen.fillStyle = colours.get(one.series) || "";
			pen.fillRect(Math.min(left, plot.width - size), y - size / 2, Math.max(right - left, size), size);
			plot.marks.push({ one, left, right, y });
		}
		const mark = plot.marks.find(({ one }) => one === picked);
		Object.assign(pen, { globalAlpha: 1, strokeStyle: themed("--text"), lineWidth: 2 });
		if (mark) pen.strokeRect(mark.left - 4, mark.y - 6, Math.max(mark.right - mark.left, size) + 8, 12);
	}
}

/** One call: its exact counts beside those of the median call, and where its thread ran and waited meanwhile. */
class CallExplanation {
	/** @param {Spans} spans */
	constructor(spans) {
		const { facts } = spans, { events } = facts.report;
		this.spans = spans;
		this.events = [...new Set([0, ...spans.pieces.map(({ event }) => event)])].sort((a, b) => a - b);
		/** Running and waiting add up only if both are times. */
		this.summed = events[0].unit === "ns" ? this.events : [0];
		this.layout = new FlameLayout(facts.spanLabels.map(frameName), spans.stacks);
		this.colours = new FlameColours(facts.spanLabels, []);
		this.flame = new Flame("call.zoom");
		this.about = html("div", { class: "readout" });
		/** @type {Table<{event: Quantity, count: number, median: number}>} */
		this.counts = new Table("call-counts", [
			{ title: "exactly", style: "text name", cell: ({ event }) => inert(event.name) },
			{ title: "this call", cell: ({ event, count }) => html("b", {}, countDatum(event, count)) },
			{ title: "the median call", cell: ({ event, median }) => countDatum(event, median) },
		]);
		this.functions = new Table("call-functions", /** @type {Column<{label: Label, counts: number[]}>[]} */ ([
			{ title: "symbol", style: "text wide", cell: ({ label: [name, object] }) => span("",
				html("span", { class: "name clipped", title: inert(name || "") }, fitToCell(name || "")),
				object && span("aside", objectName(object))) },
			...this.events.map((event) => ({
				title: events[event].name,
				key: (/** @type {{counts: number[]}} */ { counts }) => counts[event],
				cell: (/** @type {{counts: number[]}} */ { counts }) => countDatum(events[event], counts[event]),
			})),
		]), -1, FIRST_SPANS);
		this.roughly = note("The median is that of an even sample of the calls of this name.");
		this.empty = note("No sample fell within it, and it did not wait.");
		this.sampled = html("div", {}, this.flame.node, fill(this.functions.node, { id: "call-functions" }, []));
		this.command = html("code", { class: "command" });
		this.node = card("call", "The chosen call",
			[this.flame.reset, button("Close", () => choices.change({ call: "", "call.zoom": "" }))],
			this.about, fill(this.counts.node, { id: "call-counts" }, []), this.roughly, this.empty, this.sampled,
			note("The functions come from the samples and waits of its thread. A sample stands for a period. ",
				this.command));
	}

	/** @param {Span} call */
	showCounts(call) {
		const { facts, calls } = this.spans;
		const usual = calls.filter(({ series, marks }) => series === call.series && marks & IS_TYPICAL);
		this.roughly.hidden = usual.length === facts.spanSeries[call.series].count;
		/** @type {(event: Quantity, of: (one: Span) => number) => {event: Quantity, count: number, median: number}} */
		const row = (event, of) => ({ event, count: of(call),
			median: orNaN(Float64Array.from(usual, of).sort()[Math.ceil(usual.length / 2) - 1]) });
		this.counts.show([row({ name: "length", unit: "ns" }, ({ length }) => length),
			...[...call.counts.keys()].filter((event) => !facts.events[event].unavailable)
				.map((event) => row(facts.report.events[event], ({ counts }) => orNaN(counts.get(event))))]);
	}

	/** @param {Period} period @param {Pattern | null} pattern @param {Span | undefined} call */
	show(period, pattern, call) {
		this.node.hidden = !call;
		if (!call) return;
		const { spans, layout, colours } = this, { facts, stacks } = spans, { events } = facts.report;
		const pieces = spans.pieces.filter(({ recording, tid, from }) =>
			tid === call.tid && recording === call.recording && call.from <= from && from < call.to);
		const byNode = events.map((_, event) =>
			new Float64Array(this.events.includes(event) ? stacks.parents.length : 0));
		const counts = new Float64Array(stacks.parents.length);
		/** @type {Map<number, {label: Label, counts: number[], weight: number}>} */
		const rows = new Map();
		for (const { stack, event, count } of pieces) {
			const label = stacks.labels[stack], weight = this.summed.includes(event) ? count : 0;
			const row = rows.get(label) || { label: facts.spanLabels[label], counts: events.map(() => 0), weight: 0 };
			rows.set(label, row);
			row.counts[event] += count;
			row.weight += weight;
			byNode[event][stack] += count;
			counts[stack] += weight;
		}
		for (const values of [counts, ...byNode]) addToCallers(values, stacks);
		refill(this.about, [...spans.describe(call), call.stack > 0 && spans.placeOf(call)]);
		this.showCounts(call);
		this.functions.show([...rows.values()].sort((a, b) => b.weight - a.weight));
		this.empty.hidden = !(this.sampled.hidden = !pieces.length);
		const file = facts.facetFields.find(({ name }) => name === "file");
		this.command.textContent = inert(`${facts.plainCommand} --tid ${call.tid}` +
			(file ? ` --where ${file.conditions[file.byFacet[call.facet]].trim()}` : "") +
				timeFlag(period.timesOf(call)));
		const found = pattern && facts.spanLabels.map((label) => pattern.fitsLabel(label));
		this.flame.show({
			layout, counts, found,
			lit: found && Uint8Array.from(stacks.labels, (label) => Number(found[label])),
			keyFor: () => [],
			paintOf: (node) => ({ ground: colours.byObject(facts.spanLabels[stacks.labels[node]]) }),
			describe: (node) => [html("b", { class: "name" }, inert(layout.names[stacks.labels[node]])),
				...this.events.map((event) => span("", `${inert(events[event].name)} `,
					countAndShare(events[event], byNode[event][node], byNode[event][0])))],
		}, pattern);
	}
}
