const FRAME_HEIGHT = 20, NARROWEST_PIXELS = 0.75, BY_OBJECT = -1;

/** The call tree, from either end. Only the levels in view are painted, so any depth works. */
class Flame {
	/** @param {Period} period @param {(part: View) => void} change */
	constructor(period, change) {
		const { cube, facts } = period;
		this.period = period;
		this.change = change;
		this.layouts = [new FlameLayout(facts, downwardTree(cube))];
		this.layout = this.layouts[0];
		this.colours = new FlameColours(facts);
		this.event = facts.mainEvent;
		const known = facts.metrics.filter((metric) => !Number.isNaN(period.totalMetric(metric)));
		/** @type {Metric | undefined} */
		this.metric = known.find((metric) => metric.part === TOPDOWN_PARTS) || known[0];
		this.usualColour = this.metric ? facts.metrics.indexOf(this.metric) : BY_OBJECT;
		this.blended = new Set(facts.report.rows.filter((row) => row.blended).map((row) => row.symbol));
		/** @type {Map<number, Amounts>} */
		this.sums = new Map();
		/** @type {Uint8Array | null} by node, during a search */
		this.lit = null;
		/** @type {Box[][]} */
		this.levels = [];
		/** @type {Box | undefined} */
		this.pointed = undefined;
		this.zoomed = 0;
		this.searched = "";
		this.canvas = html("canvas");
		this.sheet = html("div", {}, this.canvas);
		this.view = html("div", { class: "flame", tabindex: 0, role: "application", "aria-label": "Flame graph" },
			this.sheet);
		this.key = html("div", { class: "readout" });
		this.readout = html("div", { class: "readout tooltip", "aria-live": "polite" });
		this.found = span("found");
		this.cut = span("");
		this.reset = button("Zoom out", () => this.zoom(0));
		this.menus = this.makeMenus();
		const hidesBlends = !facts.fields.includes("symbol") &&
			facts.events.some(({ placedBy, unavailable }, event) => placedBy !== event && !unavailable);
		this.node = card("flame", "Flame graph", [this.found, this.reset, ...this.menus],
			this.view, this.key, this.readout, html("p", { class: "note" },
				"Click a frame to zoom and see its function. Keys: the arrows move, Enter zooms, Esc zooms out.",
				!facts.hasStacks && " Recorded without call stacks, so functions stand under their object. " +
					"record -g shows their callers.",
				hidesBlends && " Blends are marked only when symbol is among the fields of --sort.",
				facts.folded && " The tree is very large, so its smallest branches are merged into [small calls].",
				this.cut));
		this.listen();
	}

	makeMenus() {
		const { report, events, metrics } = this.period.facts;
		/** @type {(item: {name: string}, index: number) => [number, string]} */
		const option = ({ name }, index) => [index, name];
		const widths = report.events.map(option).filter(([event]) => !events[event].unavailable);
		return [
			menu("Width", widths, this.event, (event) => this.change({ width: `${event}` })),
			menu("Colour", [[BY_OBJECT, "object"], ...metrics.map(option)], this.usualColour,
				(metric) => this.change({ colour: `${metric}` })),
			menu("From", [[0, "callers"], [1, "bottom up"]], 0, (up) => this.change({ up: up ? "1" : "", zoom: "" })),
		];
	}

	/** @param {Period} period @param {Search | null} search @param {View} view */
	show(period, search, view) {
		const { facts, cube } = period, usual = [facts.mainEvent, this.usualColour, 0];
		const [event, colour, up] = [view.width, view.colour, view.up].map((wanted, i) => {
			const select = /** @type {HTMLSelectElement} */ (this.menus[i].lastChild);
			select.value = wanted;
			return Number(select.value = select.value || `${usual[i]}`);
		});
		const layout = this.layouts[up] = this.layouts[up] || new FlameLayout(facts, upwardTree(cube));
		if (period !== this.period || layout !== this.layout) this.sums.clear();
		const { tree } = layout, zoomed = Number(view.zoom) in tree.parents ? Number(view.zoom) : 0;
		const hasMoved = zoomed !== this.zoomed, hasSearched = (view.search || "") !== this.searched;
		Object.assign(this, { period, layout, event, zoomed, metric: facts.metrics[colour] });
		this.searched = view.search || "";
		this.lit = search && search.lit(tree);
		this.cut.textContent = tree.depthMax < Infinity ? ` Only ${tree.depthMax} levels of callers are shown.` : "";
		const counts = search && search.counts(event, period.stretch);
		refill(this.found, !counts ? [] : ["found: own ", this.describeCount(event, counts.own),
			", with callees ", this.describeCount(event, counts.inclusive)]);
		this.arrange();
		if (hasMoved) this.point(this.boxOf(zoomed), true);
		if (search && hasSearched) this.reveal(search);
	}

	/** @param {number} node */
	boxOf(node) {
		return this.levels.flat().find((box) => box.node === node);
	}

	/**
	 * Scrolls to the widest match, and zooms if even that is too narrow to draw.
	 * @param {Search} search
	 */
	reveal(search) {
		const { counts } = this.amounts(this.event), { labels, parents } = this.layout.tree;
		let best = 0;
		for (let node = 1; node < labels.length; node++)
			if (search.labels[labels[node]] && counts[node] > (best ? counts[best] : 0)) best = node;
		if (best && !this.boxOf(best)) {
			this.zoomed = best;
			this.arrange();
			this.change({ zoom: `${best}` });
		}
		if (best && parents[best]) this.scrollTo(this.boxOf(best));
	}

	/** @param {Box | undefined} box */
	scrollTo(box) {
		const { view } = this;
		if (box) view.scrollTop = clamp(view.scrollTop,
			(box.depth + 1) * FRAME_HEIGHT - view.clientHeight, box.depth * FRAME_HEIGHT);
	}

	/** @param {number} event */
	amounts(event) {
		const amounts = this.sums.get(event) ||
			this.period.cube.sumByNode(event, this.period.stretch, this.layout.tree);
		this.sums.set(event, amounts);
		return amounts;
	}

	/** @param {number} node */
	label(node) {
		return this.period.facts.labels[this.layout.tree.labels[node]];
	}

	/** @param {Metric} metric @param {number} node */
	value(metric, node) {
		if (!node) return this.period.totalMetric(metric);
		const kind = this.label(node)[2], isRest = kind === GAP_FRAME || kind === TAIL_FRAME;
		return this.period.metric(metric, (event) => amountAt(this.amounts(event), node),
			kind === TASK_FRAME && this.layout === this.layouts[0] ? "tasks" : isRest ? "rest" : "code");
	}

	/** @param {number} node */
	zoom(node) {
		const [name, object, kind, twin] = this.label(node);
		this.change({ zoom: node ? `${node}` : "", ...choiceOf(kind < TASK_FRAME ? name : "", object, twin) });
	}

	arrange() {
		const { counts } = this.amounts(this.event), { metric } = this;
		let top = this.zoomed;
		while (top && !counts[top]) top = this.layout.tree.parents[top];
		this.levels = this.layout.levels(counts, top, NARROWEST_PIXELS / Math.max(this.view.clientWidth, 1));
		this.sheet.style.height = `${this.levels.length * FRAME_HEIGHT}px`;
		this.reset.hidden = !this.zoomed;
		if (metric) this.colours.range = usualRange(this.levels.flat()
			.map((box) => ({ value: this.value(metric, box.node), weight: box.width }))
			.filter((point) => !Number.isNaN(point.value)));
		refill(this.key, metric ? this.colours.valueKey(metric) : this.colours.objectKey());
		this.point(undefined);
	}

	/** @param {number} event @param {number} count */
	describeCount(event, count) {
		const share = formatShare(count, this.period.accounts[event].count);
		return span("", html("b", {}, countDatum(this.period.facts.report.events[event], count)),
			share && ` (${share})`);
	}

	/** @param {number} node */
	describe(node) {
		const { facts } = this.period, label = this.label(node);
		const counts = facts.report.events.map(({ name }, event) => !facts.events[event].unavailable &&
			span("", `${inert(name)} `, this.describeCount(event, this.amounts(event).counts[node])));
		const metrics = facts.metrics.map((metric) => {
			const value = this.value(metric, node);
			return span("", `${inert(metric.name)} `, html("b", {}, datum(value, formatMetric(metric, value))));
		});
		return [html("b", { class: "name" }, inert(frameName(label))), label[1] && objectName(label[1]),
			this.isBlended(label) && span("tag", "blended"), ...counts, ...metrics];
	}

	/** @param {Label} label */
	isBlended([name, , kind]) {
		return kind < TASK_FRAME && name !== null && this.blended.has(name);
	}

	/** @param {Box | undefined} box */
	point(box, reveal = false) {
		const { view, readout } = this;
		this.pointed = box;
		readout.hidden = !box;
		refill(readout, box ? this.describe(box.node) : []);
		if (reveal) this.scrollTo(box);
		this.paint();
		if (!box) return;
		const { left, top } = view.getBoundingClientRect(), y = top + box.depth * FRAME_HEIGHT - view.scrollTop;
		const below = y + FRAME_HEIGHT + 4, { clientWidth, clientHeight } = document.documentElement;
		readout.style.left = "0";
		readout.style.left = `${clamp(left + box.left * view.clientWidth, 0, clientWidth - readout.offsetWidth)}px`;
		readout.style.top = `${below + readout.offsetHeight > clientHeight ? y - readout.offsetHeight - 4 : below}px`;
	}

	paint() {
		const { clientWidth: width, clientHeight: height, scrollTop } = this.view;
		this.canvas.style.height = `${Math.min(height, this.levels.length * FRAME_HEIGHT)}px`;
		this.canvas.width = width * devicePixelRatio;
		this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
		const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
		const style = getComputedStyle(this.view), theme = (/** @type {string} */ name) => style.getPropertyValue(name);
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.translate(0, -scrollTop);
		pen.font = `11.5px ${theme("--mono")}`;
		const look = { width, plain: theme("--line"), text: theme("--text"), letter: pen.measureText("m").width };
		const first = Math.floor(scrollTop / FRAME_HEIGHT);
		for (const level of this.levels.slice(first, first + height / FRAME_HEIGHT + 2))
			for (const box of level) this.paintFrame(pen, box, look);
		if (!this.pointed) return;
		const { left, depth, width: share } = this.pointed;
		Object.assign(pen, { globalAlpha: 1, lineWidth: 2, strokeStyle: look.text });
		pen.strokeRect(left * width + 1, depth * FRAME_HEIGHT + 1, Math.max(share * width - 3, 1), FRAME_HEIGHT - 3);
	}

	/**
	 * @param {CanvasRenderingContext2D} pen @param {Box} box
	 * @param {{width: number, plain: string, text: string, letter: number}} look
	 */
	paintFrame(pen, box, look) {
		const label = this.label(box.node), { metric } = this;
		const x = box.left * look.width, y = box.depth * FRAME_HEIGHT, width = box.width * look.width;
		const colour = metric ? this.colours.byValue(this.value(metric, box.node)) : this.colours.byObject(label);
		const faded = this.lit && !this.lit[box.node];
		pen.globalAlpha = faded ? 0.22 : 1;
		pen.fillStyle = colour || look.plain;
		pen.fillRect(x, y, Math.max(width - 1, 0.5), FRAME_HEIGHT - 1);
		const room = Math.floor((width - 8) / look.letter);
		if (room < 3) return;
		const mark = this.isBlended(label) ? "\u2248 " : "";
		pen.globalAlpha = faded ? 0.6 : 1;
		pen.fillStyle = metric && colour && !faded ? RAMP_TEXT : look.text;
		pen.fillText(mark + fitName(inert(frameName(label)), room - mark.length), x + 4, y + 14, width - 8);
	}

	/** @param {number} depth @param {number} across */
	boxAt(depth, across) {
		return (this.levels[depth] || []).find((box) => box.left <= across && across < box.left + box.width);
	}

	listen() {
		const { view } = this;
		const under = (/** @type {MouseEvent} */ event) => this.boxAt(
			Math.floor((event.offsetY + view.scrollTop) / FRAME_HEIGHT), event.offsetX / view.clientWidth);
		this.canvas.addEventListener("mousemove", (event) => {
			if (under(event) !== this.pointed) this.point(under(event));
		});
		this.canvas.addEventListener("mouseleave", () => this.point(undefined));
		this.canvas.addEventListener("click", (event) => {
			const box = under(event);
			if (box) this.zoom(box.node);
		});
		const move = (/** @type {(box: Box) => Box | undefined} */ next) => () =>
			this.point(this.pointed ? next(this.pointed) || this.pointed : this.levels[0][0], true);
		const sideways = (/** @type {number} */ by) =>
			move((box) => this.levels[box.depth][this.levels[box.depth].indexOf(box) + by]);
		onKeys(view, {
			ArrowLeft: sideways(-1),
			ArrowRight: sideways(1),
			ArrowUp: move((box) => this.boxAt(box.depth - 1, box.left + box.width / 2)),
			ArrowDown: move((box) => (this.levels[box.depth + 1] || []).find((child) =>
				this.layout.tree.parents[child.node] === box.node)),
			Enter: () => this.zoom(this.pointed ? this.pointed.node : this.zoomed),
			Escape: () => this.zoom(0),
		});
		view.addEventListener("blur", () => this.point(undefined));
		view.addEventListener("scroll", () => this.paint());
		addEventListener("resize", () => this.arrange());
		addEventListener("theme", () => this.arrange());
	}
}
