/* A stretch is chosen after the page was written, so the rule of query/members.c is needed here too. */

/**
 * Gives each task the count of a member that its leader's readouts have.
 * @param {Cube} cube @param {number} event @param {Stretch} stretch
 * @param {(cell: number, count: number, factor: number) => void} take
 * @param {(task: number, count: number, factor: number) => void} takeTail
 */
function followLeader(cube, event, stretch, take, takeTail) {
	/** @type {Map<number, { rest: number, cells: [number, number][][] }>} */
	const tasks = new Map();
	const taskOf = (/** @type {number} */ cell) => {
		const task = tasks.get(cube.tasks[cell]) || { rest: 0, cells: [[], [], []] };
		tasks.set(cube.tasks[cell], task);
		return task;
	};
	let estimateFactor = 1;
	cube.visit(event, stretch, "byLeader", (cell, count, factor) => {
		taskOf(cell).rest += count;
		estimateFactor = factor;
	});
	cube.visit(event, stretch, "places", (cell, count) =>
		taskOf(cell).cells[cube.marks[cell] & KIND_BITS].push([cell, count]));
	const rank = (/** @type {number} */ cell) =>
		cube.marks[cell] & LEFT_OUT ? cube.ranks.length : cube.ranks[cube.rows[cell]];
	for (const [number, task] of tasks) {
		for (const cells of [task.cells[SAMPLE], task.cells[GAP]]) {
			const own = cells.reduce((sum, [, count]) => sum + count, 0), allowed = Math.min(own, task.rest);
			const share = (/** @type {number} */ part) => allowed < own ? Math.floor(part * allowed / own) : part;
			if (allowed < own) cells.sort(([a], [b]) => rank(a) - rank(b));
			let seen = 0;
			for (const [cell, count] of cells) {
				take(cell, share(seen + count) - share(seen), estimateFactor);
				seen += count;
			}
			task.rest -= allowed;
		}
		if (cube.facts.hasTails) takeTail(number, task.rest, estimateFactor);
	}
}
