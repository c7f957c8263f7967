/** The counts by any one field. A click on a value narrows the page to it. */
class GroupCard {
	/** @param {Period} period */
	constructor({ facts }) {
		const tellsLess = (/** @type {FacetField} */ field) => ["cpu", "pid", "ppid", "tid"].includes(field.name);
		// That some counts have no task is no reason to list the one task that there is.
		const varies = (/** @type {FacetField} */ field) =>
			new Set(tellsLess(field) || field.name === "comm" ? field.byFacet.filter(Boolean) : field.byFacet).size > 1;
		this.fields = facts.facetFields.filter(varies);
		const usual = this.fields.find((field) => !tellsLess(field) && field.values.length > 2) || this.fields[0];
		this.menu = new Menu("Field", "group", this.fields.map(({ name }, i) => [i, name]), this.fields.indexOf(usual),
			{ "groups.sort": "", "groups.rows": "" });
		/** @type {Rows[]} */
		this.rows = [];
		this.body = html("div");
		this.command = html("code", { class: "command" });
		this.node = card("groups", "By field", [this.menu.node], this.body,
			note("Click a value to narrow the page to it. ", this.command), facts.fieldsLeftOut.length > 0 &&
			note(`The page has no room for ${inert(facts.fieldsLeftOut.join(", "))}. ` +
				"Give such a field to --sort or --where."));
		this.node.hidden = !this.fields.length && !facts.fieldsLeftOut.length;
		this.menu.node.hidden = !this.fields.length;
	}

	/** @param {Period} period */
	show(period) {
		if (!this.fields.length) return;
		const index = this.menu.read(), field = this.fields[index], { name } = field;
		const rows = this.rows[index] = this.rows[index] || new Rows(period, {
			key: "groups",
			field,
			fields: [name],
			rows: field.values.map((value) => ({ [name]: value, blended: false, metrics: {} })),
			sums: (chosen) => chosen.byValue(field),
			nameOf: (chosen, row) => chosen.narrowing.switchOf(field, row, valueName(field, row), "groups"),
		});
		if (this.body.firstChild !== rows.table.node) refill(this.body, [rows.table.node]);
		rows.show(period, null);
		this.command.textContent = inert(`${period.facts.plainCommand} --sort ${shellWord(name)}${period.flags()}`);
	}
}

/** @param {string} text */
function shellWord(text) {
	return /^[\w.-]+$/.test(text) ? text : `'${text.replace(/'/g, "'\\''")}'`;
}
