const TOTAL_ROW = -1, TOPDOWN_PARTS = 4, SHARE_ERROR_MAX = 0.05, LETTER_PIXELS = 7.3;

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
	const name = choice.function, room = Math.floor(Math.max(0.3 * innerWidth, 200) / LETTER_PIXELS);
	const link = button(fitName(inert(name), room), () => choose(choice));
	return fill(link, { class: "name clipped", title: inert(name) }, []);
}

/** The report's table. A row is its number in the report. */
class Rows {
	/** @param {Period} period @param {(choice: Choice) => void} select @param {(part: View) => void} change */
	constructor(period, select, change) {
		const { facts } = period;
		this.period = period;
		this.facts = facts;
		this.select = select;
		this.parts = facts.metrics.filter(({ part }) => part).sort((a, b) => a.part - b.part);
		/** @type {Amounts[]} */
		this.sums = [];
		const events = facts.events.map((_, event) => this.eventColumns(event));
		const columns = [
			...facts.fields.map((field, index) => this.fieldColumn(field, index === 0)),
			...this.parts.length === TOPDOWN_PARTS ? [this.topdownColumn()] : [],
			...events.flat(),
			...facts.metrics.map((metric) => this.metricColumn(metric)),
		];
		this.usualOrder = columns.indexOf(events[facts.mainEvent][0]);
		this.table = new Table(columns, this.usualOrder);
		this.table.onSort = () => change({ sort: `${this.table.sorted}${this.table.descending ? "" : "-up"}` });
		const keys = this.parts.map(({ name, part }) => legendKey(`part-${part}`, name));
		this.node = card("rows", facts.fields.includes("symbol") ? "Functions" : "Rows", keys,
			facts.verdict && html("p", {}, "Over the whole page: ", facts.verdict),
			this.table.node, ...this.notes().map((note) => html("p", { class: "note" }, note)));
	}

	notes() {
		const { report, events, metrics, samplesMin } = this.facts;
		const borrowers = report.events.filter((_, i) => events[i].placedBy !== i && !events[i].unavailable);
		return [
			this.facts.byCode && borrowers.length > 0 && `${inert(borrowers.map(({ name }) => name).join(", "))}: ` +
				"placed by the leader's samples, which is right only for functions that run longer than a period.",
			report.rows.some((row) => row.blended) &&
				"blended: over the whole recording, these counts may have built up in other code.",
			report.events.some((event) => event.estimate !== undefined) &&
				"~: an estimate, as if the event had been counted all the time.",
			metrics.length > 0 && `\u2013: no ratio: an event has under ${samplesMin} samples, too much of it is ` +
				"missing, throttled or in [tail], or the divisor is 0.",
		];
	}

	/** @param {number} row @param {number} event */
	amount(row, event) {
		return row === TOTAL_ROW ? this.period.accounts[event] : amountAt(this.sums[event], row);
	}

	/** @param {number} row @param {string} field */
	text(row, field) {
		const known = this.facts.report.rows[row];
		if (known[field] !== null) return `${known[field]}`;
		if (field === "object") return "";
		return known.other ? "[other]" : "[unknown]";
	}

	/** @param {number} row */
	scope(row) {
		if (!this.facts.byCode) return "tasks";
		return this.facts.fields.some((field) => ["[gap]", "[tail]"].includes(this.text(row, field))) ? "rest" : "code";
	}

	/** @param {string} field @param {boolean} isFirst @returns {Column<number>} */
	fieldColumn(field, isFirst) {
		const { rows } = this.facts.report;
		const isNumber = rows.some((row) => typeof row[field] === "number");
		const name = (/** @type {number} */ row) => {
			const text = this.text(row, field);
			if (field === "object" && !isFirst) return objectName(text);
			return field === "symbol" ? nameLink(choiceOf(text, rows[row].object, this.facts.twins[row]), this.select)
				: html("span", { class: "name clipped", title: inert(text) }, inert(text));
		};
		return {
			title: field,
			style: field === "symbol" ? "text wide" : field === "object" && !isFirst ? "text aside" : "text",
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
			cell: (row) => html("span", { title: `${grouped(of(row).samples)} samples` },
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
			cell: (row) => datum(of(row).samples, grouped(of(row).samples)),
		});
		return columns;
	}

	/** @param {Metric} metric @param {number} row */
	value(metric, row) {
		if (row === TOTAL_ROW) return this.period.totalMetric(metric);
		return this.period.isWhole ? orNaN(this.facts.report.rows[row].metrics[metric.name])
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

	/** @param {Period} period @param {Search | null} search @param {string} order as the URL has it */
	show(period, search, order) {
		const { events, report } = this.facts, { table } = this, column = parseInt(order);
		if (period !== this.period || !this.sums.length)
			this.sums = events.map((_, event) => period.cube.sumByRow(event, period.stretch));
		this.period = period;
		table.sorted = table.columns[column]?.key ? column : this.usualOrder;
		table.descending = !order.endsWith("-up");
		table.show([...report.rows.keys()].filter((row) =>
			this.sums.some(({ counts, samples }) => counts[row] || samples[row]) && (!search || search.rows[row])),
		TOTAL_ROW);
	}
}
