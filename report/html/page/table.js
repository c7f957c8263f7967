const FIRST_ROWS = 25;

/**
 * Sorts all its rows, but builds only those that were asked for. The URL has its order and length.
 * @template Row
 */
class Table {
	/**
	 * @param {string} key for the URL @param {Column<Row>[]} columns
	 * @param {number} usual the column that sorts it at first, or -1 for the rows' order
	 */
	constructor(key, columns, usual = -1, firstRows = FIRST_ROWS) {
		this.key = key;
		this.columns = columns;
		this.usual = this.sorted = usual;
		this.firstRows = this.shown = firstRows;
		this.descending = true;
		this.titles = columns.map((column, index) =>
			html("th", { scope: "col", class: column.style || "" }, column.key
				? fill(button(inert(column.title), () => this.sortBy(index)), { "data-key": `${key}.${index}` }, [])
				: inert(column.title)));
		this.total = html("tr");
		this.body = html("tbody");
		this.tally = span("dim");
		const more = button("Show more", () => choices.change({ [`${key}.rows`]: `${4 * this.shown}` }));
		this.footer = html("p", {}, fill(more, { "data-key": `${key}.more` }, []), " ", this.tally);
		const head = html("thead", {}, html("tr", {}, ...this.titles), this.total);
		this.node = html("div", {},
			html("div", { class: "scroller" }, html("table", {}, head, this.body)), this.footer);
	}

	/** @param {Row[]} rows @param {Row} [total] stays on top */
	show(rows, total) {
		const order = choices.get(`${this.key}.sort`), column = parseInt(order);
		this.sorted = this.columns[column]?.key ? column : this.usual;
		this.descending = !order.endsWith("-up");
		this.shown = choices.index(`${this.key}.rows`, Infinity, 0) || this.firstRows;
		this.titles.forEach((title) => title.removeAttribute("aria-sort"));
		if (this.sorted >= 0)
			this.titles[this.sorted].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
		refill(this.total, total === undefined ? [] : this.cells(total));
		refill(this.body, this.ordered(rows).slice(0, this.shown).map((row) => html("tr", {}, ...this.cells(row))));
		this.footer.hidden = rows.length <= this.shown;
		this.tally.textContent = `${grouped(this.shown)} of ${grouped(rows.length)} rows`;
	}

	/**
	 * A third click gives rows that have an order of their own back that order.
	 * @param {number} index
	 */
	sortBy(index) {
		const isText = (this.columns[index].style || "").includes("text"), isAgain = index === this.sorted;
		const descending = isAgain ? !this.descending : !isText;
		const isUndone = isAgain && this.usual < 0 && descending !== isText;
		choices.change({ [`${this.key}.sort`]: isUndone ? "" : `${index}${descending ? "" : "-up"}` });
	}

	/** @param {Row[]} rows */
	ordered(rows) {
		const key = this.sorted >= 0 && this.columns[this.sorted].key;
		if (!key) return rows;
		const sign = this.descending ? -1 : 1;
		const keyed = rows.map((row) => ({ row, key: key(row) }));
		keyed.sort((a, b) => Number(Number.isNaN(a.key)) - Number(Number.isNaN(b.key)) ||
			sign * (Number(a.key > b.key) - Number(a.key < b.key)));
		return keyed.map(({ row }) => row);
	}

	/** @param {Row} row */
	cells(row) {
		return this.columns.map((column) => html("td", { class: column.style || "" }, column.cell(row)));
	}
}
