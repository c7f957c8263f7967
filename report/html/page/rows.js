const TOTAL_ROW = -1, TOPDOWN_PARTS = 4, SHARE_ERROR_MAX = 0.05;

/** @param {number} part @param {number} whole */
function shareBar(part, whole) {
	return html("span", { class: "share", style: `--share: ${100 * part / whole || 0}%` }, formatShare(part, whole));
}

/** @param {string | null} name @param {string | null} [object] @returns {Choice} */
function choiceOf(name, object, twin = 0) {
	return { function: name || "", object: name && object || "", twin: twin ? `${twin}` : "" };
}

/** @param {Choice} choice @param {(choice: Choice) => void} choose */
function nameLink(choice, choose) {
	const name = choice.function, link = button(fitToCell(name), () => choose(choice));
	return fill(link, { class: "name clipped", title: inert(name), "data-key": `function.${name}` }, []);
}

/** A table with a column for each event and metric. A row is its number in the grouping. */
class Rows {
	/** @param {Period} period @param {Grouping} grouping */
	constructor(period, grouping) {
		const { facts } = period;
		this.period = period;
		this.facts = facts;
		this.grouping = grouping;
		this.isReport = !grouping.field;
		this.parts = facts.metrics.filter(({ part }) => part).sort((a, b) => a.part - b.part);
		/** @type {Amounts[]} */
		this.sums = [];
		/** @type {Set<number>} the rows with tasks whose heap cannot be seen */
		this.unseen = new Set();
		const events = facts.events.map((_, event) => this.eventColumns(event));
		const columns = [
			...grouping.fields.map((field, index) => this.fieldColumn(field, index === 0)),
			...this.parts.length === TOPDOWN_PARTS ? [this.topdownColumn()] : [],
			...events[facts.mainEvent],
			...events.filter((_, event) => event !== facts.mainEvent).flat(),
			...facts.metrics.map((metric) => this.metricColumn(metric)),
		];
		this.columnByEvent = events.map(([first]) => columns.indexOf(first));
		this.table = new Table(grouping.key, columns);
	}

	/** @param {number} row @param {number} event */
	amount(row, event) {
		return row === TOTAL_ROW ? this.period.accounts[event]
			: knownAmount(this.facts, event, amountAt(this.sums[event], row), this.unseen.has(row));
	}

	/** @param {Period} period */
	findUnseen({ facts, stretch: { to }, cube: { unseen, passes } }) {
		const { field } = this.grouping;
		if (!field) return new Set(unseen.first < to ? facts.unseenRows : []);
		// A file is no task, so it is marked only if it has no other heap.
		return new Set([...unseen.values(field, to, passes)].filter((row) => field.name !== "file" ||
			!this.sums.some(({ counts }, event) => facts.events[event].isWeighed && counts[row])));
	}

	/** @param {number} row @param {string} field */
	text(row, field) {
		const known = this.grouping.rows[row];
		if (known[field] !== null) return `${known[field]}`;
		if (field === "object") return "";
		return known.other ? "[other]" : "[unknown]";
	}

	/** @param {number} row */
	scope(row) {
		if (this.grouping.field) return { field: this.grouping.field, value: row };
		if (!this.facts.byCode) return "tasks";
		return this.facts.fields.some((field) => ["[gap]", "[tail]"].includes(this.text(row, field))) ? "rest" : "code";
	}

	/** @param {string} field @param {boolean} isFirst @returns {Column<number>} */
	fieldColumn(field, isFirst) {
		const { rows, nameOf } = this.grouping;
		const isNumber = rows.some((row) => typeof row[field] === "number");
		const name = (/** @type {number} */ row) => {
			const text = this.text(row, field);
			if (field === "object" && !isFirst) return objectName(text);
			return nameOf(this.period, row, field) ||
				html("span", { class: "name clipped", title: inert(text) }, inert(text));
		};
		return {
			title: field,
			style: field === "symbol" || !this.isReport ? "text wide" : field === "object" &&
				!isFirst ? "text aside" : "text",
			key: (row) => isNumber ? Number(this.text(row, field)) : this.text(row, field),
			cell: (row) => row === TOTAL_ROW ? isFirst && "[total]"
				: span("", name(row),
					isFirst && typeof rows[row].start === "string" && span("tag", `at ${rows[row].start}`),
					isFirst && rows[row].blended && span("tag", "blended")),
		};
	}

	/** @param {number} index @returns {Column<number>[]} */
	eventColumns(index) {
		const event = this.facts.report.events[index];
		if (this.facts.events[index].unavailable)
			return [{ title: event.name, cell: (row) => datum(NaN, row === TOTAL_ROW ? "unavailable" : "\u2013") }];
		const of = (/** @type {number} */ row) => this.amount(row, index);
		/** @type {Column<number>[]} */
		const columns = [{
			title: event.name,
			key: (row) => of(row).count,
			cell: (row) => html("span", { title: `${samplesDatum(of(row).samples).textContent} samples` },
				partMark(this.facts, index, of(row).count, this.unseen.has(row)),
				countDatum(event, of(row).count), shareBar(of(row).count, of(TOTAL_ROW).count)),
		}];
		if (event.estimate !== undefined) columns.push({
			title: `~${event.name}`,
			key: (row) => of(row).estimate,
			cell: (row) => countDatum(event, of(row).estimate),
		});
		if (index === this.facts.mainEvent) columns.push({
			title: "samples",
			style: "dim",
			key: (row) => of(row).samples,
			cell: (row) => samplesDatum(of(row).samples),
		});
		return columns;
	}

	/** @param {Metric} metric @param {number} row */
	value(metric, row) {
		if (row === TOTAL_ROW) return this.period.totalMetric(metric);
		return this.period.isWhole && this.isReport ? orNaN(this.facts.report.rows[row].metrics[metric.name])
			: this.period.metric(metric, (event) => this.amount(row, event), this.scope(row));
	}

	/** @param {Metric} metric @returns {Column<number>} */
	metricColumn(metric) {
		const key = (/** @type {number} */ row) => this.value(metric, row);
		return { title: metric.name, key, cell: (row) => datum(key(row), formatMetric(metric, key(row))) };
	}

	/** @returns {Column<number>} */
	topdownColumn() {
		const cell = (/** @type {number} */ row) => {
			const shares = this.parts.map((metric) => this.value(metric, row));
			if (!(Math.min(...shares) >= -SHARE_ERROR_MAX && sumOf(shares) <= 1 + SHARE_ERROR_MAX)) return "\u2013";
			return span("stacked", ...this.parts.map((metric, i) => html("i", {
				class: `part-${metric.part}`,
				style: `width: ${100 * Math.max(shares[i], 0)}%`,
				title: `${metric.name} ${formatMetric(metric, shares[i])}`,
			})));
		};
		const mark = this.parts.some((metric) => metric.approximate) ? "~" : "";
		return { title: `${mark}top-down`, style: "text", cell };
	}

	/** @param {Period} period @param {boolean[] | null} found by row */
	show(period, found) {
		this.table.usual = this.columnByEvent[period.mainEvent];
		this.sums = this.grouping.sums(period);
		this.period = period;
		this.unseen = this.findUnseen(period);
		this.table.show([...this.grouping.rows.keys()].filter((row) =>
			this.sums.some(({ counts, samples }) => counts[row] || samples[row]) && (!found || found[row])), TOTAL_ROW);
	}
}

/** The report's own table. */
class RowsCard {
	/** @param {Period} period @param {(choice: Choice) => void} select */
	constructor(period, select) {
		const { facts, cube } = period, { rows } = facts.report;
		this.facts = facts;
		/** @type {Rows} */
		this.rows = new Rows(period, {
			key: "rows",
			fields: facts.fields,
			rows,
			sums: (chosen) => chosen.by(cube.rows, rows.length),
			nameOf: (_, row, field) => field === "symbol" &&
				nameLink(choiceOf(this.rows.text(row, field), rows[row].object, facts.twins[row]), select),
		});
		const keys = this.rows.parts.map(({ name, part }) => legendKey(`part-${part}`, name));
		this.node = card("rows", facts.fields.includes("symbol") ? "Functions" : "Rows", keys,
			facts.verdict && html("p", {}, "Over the whole page: ", facts.verdict),
			this.rows.table.node, ...this.notes().map((text) => note(text)));
	}

	notes() {
		const { report, events, metrics, samplesMin } = this.facts;
		const weighed = report.events.filter(({ margin }) => margin !== undefined);
		const levels = report.events.filter((_, i) => events[i].isLevel && !events[i].isPeak);
		const borrowers = report.events.filter((_, i) => events[i].placedBy !== i && !events[i].unavailable);
		return [
			this.facts.byCode && borrowers.length > 0 && `${inert(borrowers.map(({ name }) => name).join(", "))}: ` +
				"placed by the leader's samples, which is right only for functions that run longer than a period.",
			report.rows.some((row) => row.blended) &&
				"blended: over the whole recording, these counts may have built up in other code.",
			report.events.some((event) => event.estimate !== undefined) &&
				"~: an estimate, as if the event had been counted all the time.",
			levels.length > 0 && `${inert(levels.map(({ name }) => name).join(", "))}: ` +
				"what is held at the end of the chosen time.",
			weighed.length > 0 && `${inert(weighed.map(({ name }) => name).join(", "))}: the rows are estimates from ` +
				"sampled blocks. The text of the command above has their margins.",
			this.facts.unseenRows.length > 0 && "\u2013 or > in those: some of the row's heap cannot be seen.",
			metrics.length > 0 && `\u2013: no ratio: an event has under ${samplesMin} samples, too much of it is ` +
				"missing, throttled or in [tail], or the divisor is 0.",
		];
	}

	/** @param {Period} period @param {Search | null} search */
	show(period, search) {
		this.rows.show(period, search && search.rows);
	}
}
