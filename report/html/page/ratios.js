/*
 * A stretch is chosen after the page was written, so the rules of query/ratios.c and base/formula.c
 * are needed here too. A test holds them together.
 */

const PLACED_RATIO_MIN = 0.8;

/** @type {Record<string, (left: number, right: number) => number>} */
const OPERATIONS = {
	"+": (left, right) => left + right,
	"-": (left, right) => left - right,
	"*": (left, right) => left * right,
	"/": (left, right) => right ? left / right : NaN,
	"<": (left, right) => Number(left < right),
	">": (left, right) => Number(left > right),
	"[": (left, right) => Number(left <= right),
	"]": (left, right) => Number(left >= right),
	"=": (left, right) => Number(left === right),
	"!": (left, right) => Number(left !== right),
	m: Math.min,
	M: Math.max,
};

/** @param {Metric} metric */
function eventsOf(metric) {
	return [...new Set(metric.steps.flatMap((step) => Array.isArray(step) ? step : []))];
}

/** @param {Facts} facts @param {Metric} metric @param {(event: number) => Amount} amountOf */
function evaluateMetric(facts, metric, amountOf) {
	/** @type {number[]} */
	const stack = [];
	const pop = () => orNaN(stack.pop());
	for (const step of metric.steps) {
		if (Array.isArray(step)) {
			const [event] = step, amount = amountOf(event);
			if (facts.events[event].unavailable) return NaN;
			stack.push((facts.report.events[event].scale || 1) * (metric.estimated ? amount.estimate : amount.count));
		} else if (typeof step !== "string") {
			stack.push(step === null ? Infinity : step);
		} else if (step === "~") {
			stack.push(0 - pop());
		} else if (step === "?") {
			const other = pop(), test = pop(), first = pop();
			stack.push(Number.isNaN(test) ? NaN : test ? first : other);
		} else {
			const right = pop(), left = pop();
			stack.push(Number.isNaN(left) || Number.isNaN(right) ? NaN : OPERATIONS[step](left, right));
		}
	}
	return Number.isFinite(stack[0]) ? stack[0] : NaN;
}

/** @param {Facts} facts @param {number[]} events @param {"leader" | "placedBy"} link */
function allShare(facts, events, link) {
	return events.length < 2 || events.every((event) =>
		facts.events[event][link] >= 0 && facts.events[event][link] === facts.events[events[0]][link]);
}

/** @param {Facts} facts @param {number[]} events */
function mixesThrottled(facts, events) {
	return events.length > 1 && events.some((event) => facts.events[event].throttled);
}

/** The sums of one stretch that all parts of the page share, and the metrics that they can bear. */
class Period {
	/** @param {Cube} cube @param {Stretch} stretch */
	constructor(cube, stretch) {
		this.cube = cube;
		this.facts = cube.facts;
		this.stretch = stretch;
		this.narrowing = cube.narrowing;
		this.times = { from: cube.timeOf(stretch.from), to: cube.timeOf(stretch.to) };
		this.isAllTime = stretch.to - stretch.from === cube.slices;
		this.isTimed = !this.isAllTime || cube.facts.from > 0 || cube.facts.limit > 0;
		this.isWhole = this.isAllTime && !this.narrowing.isActive;
		this.isFiltered = !this.isWhole || this.isTimed || cube.facts.someTasks || cube.facts.lacksCode;
		const standIn = cube.facts.events[cube.facts.mainEvent].isPeak ? "live-bytes" : "thread-time";
		this.mainEvent = [cube.facts.mainEvent, cube.facts.report.events.findIndex(({ name }) => name === standIn)]
			.find((event) => event >= 0 && !cube.withholds(event, stretch)) || 0;
		this.accounts = cube.facts.events.map((_, event) => cube.accountOf(event, stretch));
		/** @type {WeakMap<object, Amounts[]>} */
		this.sums = new WeakMap();
		this.rules = new Map(this.facts.metrics.map((metric) => [metric, this.rule(metric)]));
	}

	/**
	 * Those that narrow a command as the page is narrowed.
	 * @param {Times} [times] in place of its own
	 */
	flags(times) {
		const isOpen = this.isAllTime && !this.facts.limit;
		return this.narrowing.flags() + (times ? timeFlag(times) : this.isTimed ? timeFlag(this.times, isOpen) : "");
	}

	/**
	 * A call may have begun before the page does.
	 * @param {Span} call @returns {Times}
	 */
	timesOf({ from, to }) {
		return { from: Math.max(from, this.facts.from), to: Math.max(to, from + 1) };
	}

	/** @param {object} key @param {() => Amounts[]} sum */
	remember(key, sum) {
		const sums = this.sums.get(key) || sum();
		this.sums.set(key, sums);
		return sums;
	}

	/** @param {Uint32Array} groups by cell @param {number} size */
	by(groups, size) {
		return this.remember(groups, () => this.cube.sum(this.stretch, size, groups));
	}

	/** @param {FacetField} field */
	byValue(field) {
		return this.remember(field, () => this.by(this.cube.facets, this.facts.facetCount)
			.map((amounts) => regroup(amounts, field.byFacet, field.values.length)));
	}

	/**
	 * Each node with its callees.
	 * @param {Tree} tree
	 */
	byNode(tree) {
		const { cube } = this, { ends, parents } = tree;
		return this.remember(tree, () => {
			const all = cube.sum(this.stretch, parents.length,
				ends ? cube.nodes.map((node) => ends[node]) : cube.nodes);
			for (const values of new Set(all.flatMap(Object.values))) addToCallers(values, tree);
			return all;
		});
	}

	/** @param {number} event */
	lacksChunks(event) {
		const { count, byCause } = this.accounts[event];
		return this.facts.events[event].lacksChunks ||
			byCause[this.facts.causes.indexOf("damaged")] > Math.floor(count / this.facts.samplesMin);
	}

	/** @param {Metric} metric */
	rule(metric) {
		const events = eventsOf(metric);
		const placed = events.filter((event) => this.accounts[event].count && !this.facts.events[event].isLevel)
			.map((event) => 1 - this.accounts[event].tail / this.accounts[event].count);
		return {
			events,
			oneSeries: allShare(this.facts, events, "placedBy"),
			oneGroup: allShare(this.facts, events, "leader"),
			lacksChunks: events.some((event) => this.lacksChunks(event)),
			tailsAreAlike: Math.min(1, ...placed) >= PLACED_RATIO_MIN * Math.max(0, ...placed),
		};
	}

	/**
	 * As is_whole(): whether some tasks apart have all of their count of an event.
	 * @param {number} event @param {Amount} amount @param {Group} group
	 */
	isAllOfTasks(event, { count, samples }, { field, value }) {
		const { facts, cube } = this, total = this.accounts[event];
		const isKernels = !this.isFiltered && facts.report.events[event].total_source === "kernel";
		if (this.isTimed || (isKernels && field.name === "file")) return !this.isTimed;
		return cube.tailed.some((facet) => cube.passes[facet] && field.byFacet[facet] === value) &&
			(!samples || (isKernels && total.count - total.ofTasks <= Math.floor(count / facts.samplesMin)));
	}

	/**
	 * NaN where the samples cannot bear it.
	 * @param {Metric} metric @param {(event: number) => Amount} amountOf
	 * @param {"code" | "rest" | "tasks" | Group} wanted as enum ratio_scope, or some tasks apart
	 */
	metric(metric, amountOf, wanted) {
		const group = typeof wanted === "object" && wanted, scope = group ? "tasks" : wanted;
		const isByTask = (group && group.field.name !== "file") || this.narrowing.isActive;
		const { events, oneSeries, oneGroup, lacksChunks, tailsAreAlike } = this.rules.get(metric) || this.rule(metric);
		const isCode = scope === "code" || (scope === "tasks" && this.facts.lacksCode);
		const follows = this.facts.followsLeaders && !(this.facts.membersOverrun && isByTask);
		const together = scope === "tasks" && !isCode && follows && this.isFiltered ? oneGroup : oneSeries;
		if (mixesThrottled(this.facts, events) && !(together && isCode)) return NaN;
		const exact = events.length < 2 || (together && !isCode) ||
			(group && !isCode && events.every((event) => this.isAllOfTasks(event, amountOf(event), group)));
		const sound = exact || (events.every((event) => amountOf(event).samples >= this.facts.samplesMin) &&
			(together || (!lacksChunks && ((scope === "tasks" && !isCode) || tailsAreAlike))));
		return sound ? evaluateMetric(this.facts, metric, amountOf) : NaN;
	}

	/** @param {Metric} metric */
	totalMetric(metric) {
		return this.isWhole ? orNaN(this.facts.report.metrics[metric.name])
			: this.metric(metric, (event) => this.accounts[event], "tasks");
	}
}
