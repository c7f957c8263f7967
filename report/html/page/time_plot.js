const AXIS_HEIGHT = 18;
/** A finger, or a hurried mouse, may miss a mark by so many pixels. */
const REACH_PIXELS = 8;

/** A canvas with time across it, and marks for spans that can be pointed at and picked. */
class TimePlot {
	/** @param {string} label @param {Spans} spans @param {(one: Span) => void} pick */
	constructor(label, spans, pick) {
		this.canvas = html("canvas", { class: "time-plot", role: "img", "aria-label": label });
		this.readout = html("div", { class: "readout" });
		this.node = html("div", {}, this.canvas, this.readout);
		/** @type {{one: Span, left: number, right: number, y: number}[]} */
		this.marks = [];
		this.left = this.width = this.from = this.to = 0;
		this.canvas.addEventListener("pointermove", (event) => {
			const one = this.under(event);
			refill(this.readout, one ? spans.describe(one) : []);
		});
		this.canvas.addEventListener("pointerleave", () => refill(this.readout, []));
		this.canvas.addEventListener("click", (event) => {
			const one = this.under(event);
			if (one) pick(one);
		});
	}

	/** @param {MouseEvent} event */
	under({ offsetX, offsetY }) {
		let nearest = REACH_PIXELS, found;
		for (const { one, left, right, y } of this.marks) {
			const distance = Math.hypot(Math.max(left - offsetX, offsetX - right, 0), y - offsetY);
			if (distance <= nearest) [nearest, found] = [distance, one];
		}
		return found;
	}

	/** @param {number} ns */
	x(ns) {
		return this.left + (this.width - this.left) * clamp((ns - this.from) / (this.to - this.from), 0, 1);
	}

	/**
	 * Clears it, and draws the axis.
	 * @param {Times} times @param {number} left the pixels for labels @param {number} height without the axis
	 */
	begin({ from, to }, left, height) {
		Object.assign(this, { from, to, left, width: this.node.clientWidth, marks: [] });
		const pen = penFor(this.canvas, this.width, height + AXIS_HEIGHT), [line, dim] =
			["--line", "--dim"].map(themed);
		pen.font = `11px ${themed("--sans")}`;
		pen.textBaseline = "middle";
		for (const time of timeTicks(from, to, this.width - left)) {
			const text = exactTime(time, to, " "), x = Math.round(this.x(time));
			pen.fillStyle = line;
			pen.fillRect(x, 0, 1, height + AXIS_HEIGHT);
			pen.fillStyle = dim;
			if (x + 4 + pen.measureText(text).width <= this.width) pen.fillText(text, x + 4, height +
				AXIS_HEIGHT / 2 + 1);
		}
		refill(this.readout, []);
		return pen;
	}
}
