const FIRST_LANES = 12;
/** From the bottom up, where waits were recorded. */
const STATES = [["task-clock", "running"], ["runnable-time", "runnable"], ["blocked-time", "blocked"]];

/** A thin lane for each thread and each region. A thread's name chooses it. */
class TaskLanes {
	/** @param {Cube} cube @param {(threads: number[]) => void} pick */
	constructor(cube, pick) {
		const { facts } = cube, names = facts.report.events.map(({ name }) => name);
		this.cube = cube;
		this.pick = pick;
		this.hasStates = names.includes("blocked-time");
		/** @type {[event: number, style: string][]} */
		this.layers = this.hasStates
			? STATES.map(([name, style]) => [names.findIndex((one) => one.startsWith(name)), style])
			: [[facts.mainEvent, "sampled"]];
		this.byThread = this.layers.map(([event]) => this.sums(event, cube.threads, facts.threads.length));
		const weight = (/** @type {number} */ thread) => sumOf(this.byThread[0][thread]);
		this.order = [...facts.threads.keys()].filter((thread) => facts.threads[thread].tid >= 0)
			.sort((a, b) => weight(b) - weight(a));
		this.shown = FIRST_LANES;
		this.names = html("div");
		this.plots = html("div");
	}

	/** @param {number} event @param {Uint16Array} groups by cell @param {number} count */
	sums(event, groups, count) {
		const { cube } = this, sums = Array.from({ length: count }, () => new Float64Array(cube.slices));
		if (event >= 0) cube.visit(event, cube.whole, (cell, part) => {
			sums[groups[cell]][Math.floor(cube.marks[cell] / CODES)] += part;
		}, groups === cube.threads);
		return sums;
	}

	/** @param {Child} name @param {[Float64Array, string][]} layers @param {number} top */
	add(name, layers, top) {
		const heights = Array(this.cube.slices).fill(0);
		const shapes = layers.map(([values, style]) => {
			values.forEach((value, slice) => heights[slice] += value);
			return skyline(style, heights, (value) => 100 - 100 * Math.min(value / top || 0, 1));
		});
		this.names.append(html("div", { class: "lane-name thin" }, name));
		this.plots.append(fill(lanePlot(this.cube.slices, "", shapes.reverse()), { class: "lane thin" }, []));
	}

	/** @param {number} thread */
	switchOf(thread) {
		const { picked, facts } = this.cube, { tid, pid, comm } = facts.threads[thread];
		const isPicked = picked.includes(tid);
		const node = button(`${tid} ${inert(comm)}`, () =>
			this.pick(isPicked ? picked.filter((other) => other !== tid) : [...picked, tid]));
		return fill(node, { class: "clipped", "aria-pressed": `${isPicked}`, "data-tid": tid,
			title: `${inert(comm)}, thread ${tid} of process ${pid}` }, []);
	}

	draw() {
		const { cube, order, byThread } = this, { facts } = cube;
		const tallest = (/** @type {Float64Array[]} */ lanes) =>
			lanes.reduce((most, lane) => Math.max(most, ...lane), 0);
		refill(this.names, []);
		refill(this.plots, []);
		const top = this.hasStates ? facts.step : tallest(byThread[0]);
		order.forEach((thread, rank) => {
			if ((order.length > 1 || this.hasStates) &&
				(rank < this.shown || cube.picked.includes(facts.threads[thread].tid)))
				this.add(this.switchOf(thread), this.layers.map(([, style], i) => [byThread[i][thread], style]), top);
		});
		if (order.length > this.shown) this.add(button(`${grouped(order.length - this.shown)} more threads`, () => {
			this.shown *= 4;
			this.draw();
		}), [], 1);
		if (facts.regions.length < 2) return;
		const byRegion = this.sums(facts.mainEvent, cube.regions, facts.regions.length).slice(1);
		byRegion.forEach((values, i) => {
			const title = `region ${inert(facts.regions[i + 1])}`;
			this.add(html("span", { class: "clipped dim", title }, title), [[values, "metric"]], tallest([values]));
		});
	}
}
