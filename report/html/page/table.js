const FIRST_ROWS = 25;

/**
 * Sorts all its rows, but builds only those that were asked for.
 * @template Row
 */
class Table {
	/** @param {Column<Row>[]} columns @param {number} sorted a column, or -1 for the rows' order */
	constructor(columns, sorted = -1) {
		this.columns = columns;
		this.sorted = sorted;
		this.descending = true;
		this.shown = FIRST_ROWS;
		this.onSort = () => this.draw();
		/** @type {Row[]} */
		this.rows = [];
		this.titles = columns.map((column, index) =>
			html("th", { scope: "col", class: column.style || "" }, column.key
				? button(inert(column.title), () => this.sortBy(index))
				: inert(column.title)));
		this.total = html("tr");
		this.body = html("tbody");
		this.tally = span("dim");
		this.footer = html("p", {}, button("Show more", () => {
			this.shown *= 4;
			this.draw();
		}), " ", this.tally);
		const head = html("thead", {}, html("tr", {}, ...this.titles), this.total);
		this.node = html("div", {},
			html("div", { class: "scroller" }, html("table", {}, head, this.body)), this.footer);
	}

	/** @param {Row[]} rows @param {Row} [total] stays on top */
	show(rows, total) {
		this.rows = rows;
		refill(this.total, total === undefined ? [] : this.cells(total));
		this.draw();
	}

	/** @param {number} index */
	sortBy(index) {
		const isText = (this.columns[index].style || "").includes("text");
		this.descending = index === this.sorted ? !this.descending : !isText;
		this.sorted = index;
		this.onSort();
	}

	ordered() {
		const key = this.sorted >= 0 && this.columns[this.sorted].key;
		if (!key) return this.rows;
		const sign = this.descending ? -1 : 1;
		const keyed = this.rows.map((row) => ({ row, key: key(row) }));
		keyed.sort((a, b) => Number(Number.isNaN(a.key)) - Number(Number.isNaN(b.key)) ||
			sign * (Number(a.key > b.key) - Number(a.key < b.key)));
		return keyed.map(({ row }) => row);
	}

	/** @param {Row} row */
	cells(row) {
		return this.columns.map((column) => html("td", { class: column.style || "" }, column.cell(row)));
	}

	draw() {
		this.titles.forEach((title) => title.removeAttribute("aria-sort"));
		if (this.sorted >= 0)
			this.titles[this.sorted].setAttribute("aria-sort", this.descending ? "descending" : "ascending");
		refill(this.body, this.ordered().slice(0, this.shown).map((row) => html("tr", {}, ...this.cells(row))));
		this.footer.hidden = this.rows.length <= this.shown;
		this.tally.textContent = `${grouped(this.shown)} of ${grouped(this.rows.length)} rows`;
	}
}
