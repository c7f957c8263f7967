/**
 * The threads and the values of fields that the URL narrows the page to. A facet, which is one value of
 * each field, passes or fails as a whole.
 */
class Narrowing {
	/** @param {Facts} facts @param {boolean} isChosen if not, everything passes */
	constructor(facts, isChosen) {
		const tid = facetField(facts, "tid"), known = new Set(tid.values);
		this.facts = facts;
		this.tids = isChosen ? choices.get("threads").split(",").filter(Boolean).map(Number)
			.filter((one) => known.has(one)) : [];
		this.conditions = facts.facetFields
			.map((field) => ({ field, value: isChosen ? choices.index(`where.${field.name}`,
				field.values.length) : -1 }))
			.filter(({ value }) => value >= 0);
		this.isActive = this.tids.length + this.conditions.length > 0;
		/** Equal for equal choices. */
		this.key = this.flags();
	}

	/** By facet. */
	passes() {
		const tid = facetField(this.facts, "tid"), tids = new Set(this.tids);
		return Uint8Array.from(tid.byFacet, (value, facet) =>
			Number((!tids.size || tids.has(/** @type {number} */ (tid.values[value]))) &&
				this.conditions.every((one) => valuesOf(one.field, facet).includes(one.value))));
	}

	/** Those of a command. */
	flags() {
		const tids = this.tids.join(",") || this.facts.tids;
		return (tids && ` --tid ${tids}`) +
			this.conditions.map(({ field, value }) => ` --where ${field.conditions[value].trim()}`).join("");
	}

	/** @param {FacetField} field @param {number} value */
	has(field, value) {
		return field.name === "tid" && value ? this.tids.includes(/** @type {number} */ (field.values[value]))
			: this.conditions.some((one) => one.field === field && one.value === value);
	}

	/**
	 * Threads add up. Any other value takes the place of its field's last.
	 * @param {FacetField} field @param {number} value
	 */
	toggle(field, value) {
		const has = this.has(field, value), tid = field.values[value];
		choices.change(field.name === "tid" && value
			? { threads: `${has ? this.tids.filter((other) => other !== tid) : [...this.tids, tid]}` }
			: { [`where.${field.name}`]: has ? "" : `${value}` });
	}

	/** @param {FacetField} field @param {number} value @param {string} text @param {string} place for the focus */
	switchOf(field, value, text, place) {
		return fill(button(text, () => this.toggle(field, value)), {
			class: "name clipped", "aria-pressed": `${this.has(field, value)}`,
			"data-key": `${place}.${field.name}.${value}`, title: text,
		}, []);
	}

	/** A button for each condition, which lifts it. */
	chips() {
		return this.conditions.map(({ field, value }) => fill(
			button(`${inert(field.name)}: ${valueName(field, value)} \u00d7`, () => this.toggle(field, value)),
			{ class: "chip clipped" }, []));
	}
}

/** @param {Facts} facts @param {string} name of one that every page has */
function facetField(facts, name) {
	return /** @type {FacetField} */ (facts.facetFields.find((field) => field.name === name));
}

/**
 * The values whose condition the facet passes. What runs in a region runs in those around it too.
 * @param {FacetField} field @param {number} facet
 */
function valuesOf({ byFacet, nests, nestByFacet }, facet) {
	return nests && nestByFacet ? nests[nestByFacet[facet]] : [byFacet[facet]];
}

/** @param {FacetField} field @param {number} value */
function valueName(field, value) {
	return inert(`${field.values[value] ?? "[unknown]"}`);
}

/** @param {Facts} facts @param {string} name @param {number} facet */
function facetValue(facts, name, facet) {
	const field = facetField(facts, name);
	return field.values[field.byFacet[facet]];
}
