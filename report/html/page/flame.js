const FRAME_HEIGHT = 20, NARROWEST_PIXELS = 0.75;

/** A call tree. Only the levels in view are painted, so any depth works. The URL has its zoom. */
class Flame {
	/** @param {string} key for the URL @param {(node: number) => View} alsoChosen with a frame */
	constructor(key, alsoChosen = () => ({})) {
		this.urlKey = key;
		this.alsoChosen = alsoChosen;
		/** @type {Picture} */
		this.picture = /** @type {any} */ (null);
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
		this.chosen = html("div", { class: "readout zoomed" });
		this.tooltip = html("div", { class: "readout tooltip", "aria-live": "polite", hidden: "" });
		this.reset = button("Zoom out", () => this.zoom(0));
		this.node = html("div", {}, this.view, this.key, this.chosen, this.tooltip);
		this.listenToPointer();
		this.listenToKeys();
	}

	/** @param {Picture} picture @param {Pattern | null} pattern */
	show(picture, pattern) {
		const zoomed = choices.index(this.urlKey, picture.layout.tree.parents.length, 0);
		const hasMoved = zoomed !== this.zoomed, searched = pattern ? pattern.text : "";
		const isByKeys = this.pointed && this.view.matches(":focus-visible");
		this.picture = picture;
		this.zoomed = zoomed;
		this.arrange();
		if (hasMoved) this.scrollTo(this.boxOf(zoomed));
		if (pattern && (pattern.wasTyped || (searched !== this.searched && !zoomed))) this.reveal(pattern.wasTyped);
		this.searched = searched;
		this.point(isByKeys ? this.boxOf(this.zoomed) : undefined);
	}

	/** @param {number} node */
	boxOf(node) {
		return this.levels.flat().find((box) => box.node === node);
	}

	/**
	 * Scrolls to the widest match.
	 * @param {boolean} mayZoom if even that is not drawn. A URL's own zoom must stay.
	 */
	reveal(mayZoom) {
		const { counts, found, layout: { tree: { labels } } } = this.picture;
		let best = 0;
		for (let node = 1; found && node < labels.length; node++)
			if (found[labels[node]] && counts[node] > (best ? counts[best] : 0)) best = node;
		if (mayZoom && best && !this.boxOf(best)) {
			choices.amend({ [this.urlKey]: `${this.zoomed = best}` });
			this.arrange();
		}
		if (best) this.scrollTo(this.boxOf(best));
	}

	/** @param {Box | undefined} box */
	scrollTo(box) {
		const { view } = this;
		if (box) view.scrollTop = clamp(view.scrollTop,
			(box.depth + 1) * FRAME_HEIGHT - view.clientHeight, box.depth * FRAME_HEIGHT);
	}

	/** @param {number} node */
	zoom(node) {
		choices.change({ [this.urlKey]: node ? `${node}` : "", ...this.alsoChosen(node) });
	}

	arrange() {
		const { counts, layout } = this.picture;
		let top = this.zoomed;
		while (top && !counts[top]) top = layout.tree.parents[top];
		this.levels = layout.levels(counts, top, NARROWEST_PIXELS / Math.max(this.view.clientWidth, 1));
		this.sheet.style.height = `${this.levels.length * FRAME_HEIGHT}px`;
		this.reset.hidden = this.chosen.hidden = !this.zoomed;
		refill(this.key, this.picture.keyFor(this.levels.flat()));
		// A finger cannot hover, so the frame that was chosen keeps its numbers on the page.
		refill(this.chosen, this.zoomed ? this.picture.describe(this.zoomed) : []);
	}

	/** @param {Box | undefined} box */
	point(box) {
		const { view, tooltip } = this;
		this.pointed = box;
		tooltip.hidden = !box;
		refill(tooltip, box ? this.picture.describe(box.node) : []);
		this.paint();
		if (!box) return;
		const { left, top } = view.getBoundingClientRect(), y = top + box.depth * FRAME_HEIGHT - view.scrollTop;
		const below = y + FRAME_HEIGHT + 4, { clientWidth, clientHeight } = document.documentElement;
		tooltip.style.left = "0";
		tooltip.style.left = `${clamp(left + box.left * view.clientWidth, 0, clientWidth - tooltip.offsetWidth)}px`;
		tooltip.style.top = `${below + tooltip.offsetHeight > clientHeight ? y - tooltip.offsetHeight - 4 : below}px`;
		this.pointedAt = y;
	}

	/** A tooltip goes once its frame has moved. */
	followScroll() {
		const { pointed, view } = this;
		const y = pointed && view.getBoundingClientRect().top + pointed.depth * FRAME_HEIGHT - view.scrollTop;
		if (pointed && y !== this.pointedAt) this.point(undefined);
	}

	paint() {
		const { clientWidth: width, clientHeight: height, scrollTop } = this.view;
		const pen = penFor(this.canvas, width, Math.min(height, this.levels.length * FRAME_HEIGHT));
		pen.translate(0, -scrollTop);
		pen.font = `11.5px ${themed("--mono")}`;
		const look = { width, plain: themed("--line"), text: themed("--text"), letter: pen.measureText("m").width };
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
		const { lit, layout } = this.picture, { ground, text, mark = "" } = this.picture.paintOf(box.node);
		const x = box.left * look.width, y = box.depth * FRAME_HEIGHT, width = box.width * look.width;
		const faded = lit && !lit[box.node];
		pen.globalAlpha = faded ? 0.22 : 1;
		pen.fillStyle = ground || look.plain;
		pen.fillRect(x, y, Math.max(width - 1, 0.5), FRAME_HEIGHT - 1);
		const room = Math.floor((width - 8) / look.letter) - mark.length;
		if (room < 3) return;
		pen.globalAlpha = faded ? 0.6 : 1;
		pen.fillStyle = (!faded && text) || look.text;
		pen.fillText(mark + fitName(inert(layout.names[layout.tree.labels[box.node]]), room), x + 4, y + 14, width - 8);
	}

	/** @param {number} depth @param {number} across */
	boxAt(depth, across) {
		return (this.levels[depth] || []).find((box) => box.left <= across && across < box.left + box.width);
	}

	listenToPointer() {
		const { view, canvas } = this;
		const under = (/** @type {MouseEvent} */ event) => this.boxAt(
			Math.floor((event.offsetY + view.scrollTop) / FRAME_HEIGHT), event.offsetX / view.clientWidth);
		canvas.addEventListener("pointermove", (event) => {
			if (event.pointerType !== "touch" && under(event) !== this.pointed) this.point(under(event));
		});
		canvas.addEventListener("pointerleave", () => this.point(undefined));
		canvas.addEventListener("click", (event) => {
			const box = under(event);
			if (box) this.zoom(box.node);
		});
		view.addEventListener("scroll", () => {
			this.followScroll();
			this.paint();
		});
		addEventListener("scroll", () => this.followScroll());
	}

	listenToKeys() {
		const move = (/** @type {(box: Box) => Box | undefined} */ next) => () => {
			const box = this.pointed ? next(this.pointed) || this.pointed : this.levels[0][0];
			this.scrollTo(box);
			this.point(box);
		};
		const sideways = (/** @type {number} */ by) =>
			move((box) => this.levels[box.depth][this.levels[box.depth].indexOf(box) + by]);
		onKeys(this.view, {
			ArrowLeft: sideways(-1),
			ArrowRight: sideways(1),
			ArrowUp: move((box) => this.boxAt(box.depth - 1, box.left + box.width / 2)),
			ArrowDown: move((box) => (this.levels[box.depth + 1] || []).find((child) =>
				this.picture.layout.tree.parents[child.node] === box.node)),
			Enter: () => this.zoom(this.pointed ? this.pointed.node : this.zoomed),
			Escape: () => {
				this.point(undefined);
				this.zoom(0);
			},
		});
		this.view.addEventListener("blur", () => this.pointed && this.point(undefined));
	}
}

const FLAME_KEYS = "Keys: the arrows move, Enter zooms, Esc zooms out.";
