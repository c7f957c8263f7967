/** Changes of one kind that follow each other so closely, as in a drag, are one step for Back. */
const ONE_STEP_MS = 800;

/**
 * All that the user has chosen. It lives in the URL, and a page is drawn from it alone, so a link, a
 * reload and Back give the same view. A choice that is absent or empty has its default.
 */
class Choices {
	constructor() {
		/** @type {Map<string, string>} */
		this.values = new Map();
		this.draw = () => {};
		this.pending = false;
		this.lastStep = { keys: "", at: 0, isNew: false };
		this.readUrl();
	}

	/** @param {string} key */
	get(key) {
		return this.values.get(key) || "";
	}

	/**
	 * A URL may name what is not in this page.
	 * @param {string} key @param {number} count of what it chooses from @param {number} usual
	 */
	index(key, count, usual = -1) {
		const text = this.get(key);
		return /^\d+$/.test(text) && Number(text) < count ? Number(text) : usual;
	}

	/** @param {() => void} draw */
	start(draw) {
		this.draw = () => {
			const focused = document.activeElement?.getAttribute("data-key");
			this.pending = false;
			applyTheme();
			draw();
			// What had the focus may have been built anew.
			const anew = focused && document.querySelector(`[data-key="${CSS.escape(focused)}"]`);
			if (anew instanceof HTMLElement && document.activeElement === document.body)
				anew.focus({ preventScroll: true });
			this.writeUrl();
		};
		addEventListener("popstate", () => {
			this.readUrl();
			this.draw();
		});
		addEventListener("resize", () => this.redraw());
		this.draw();
	}

	readUrl() {
		this.values = new Map(new URLSearchParams(location.hash.slice(1)));
		this.lastStep = { keys: "", at: 0, isNew: false };
	}

	writeUrl() {
		const hash = `#${new URLSearchParams([...this.values].filter(([, value]) => value))}`;
		if (hash !== (location.hash || "#"))
			history[this.lastStep.isNew ? "pushState" : "replaceState"](null, "", hash);
		this.lastStep.isNew = false;
	}

	/**
	 * While the page is drawn: it joins the step that caused the drawing.
	 * @param {View} part
	 */
	amend(part) {
		for (const [key, value] of Object.entries(part)) this.values.set(key, value);
	}

	/** @param {View} part */
	change(part) {
		const keys = `${Object.keys(part)}`, at = performance.now(), last = this.lastStep;
		const goesOn = keys === last.keys && at - last.at < ONE_STEP_MS && ("time" in part || "search" in part);
		this.lastStep = { keys, at, isNew: last.isNew || !goesOn };
		this.amend(part);
		this.redraw();
	}

	/** A drag may report many moves in one frame. */
	redraw() {
		if (!this.pending) requestAnimationFrame(() => this.draw());
		this.pending = true;
	}
}

const choices = new Choices();

/** One of a few names, kept in the URL by its place. */
class Menu {
	/**
	 * @param {string} title @param {string} key @param {[value: number, text: string][]} options
	 * @param {number} usual @param {View} resets what no longer applies once it has changed
	 */
	constructor(title, key, options, usual = 0, resets = {}) {
		this.key = key;
		this.usual = usual;
		this.select = html("select", { name: title.toLowerCase() },
			...options.map(([value, text]) => html("option", { value }, inert(text))));
		this.select.addEventListener("change", () => choices.change({ [key]: this.select.value, ...resets }));
		this.node = html("label", {}, title, this.select);
	}

	/** Shows the choice, and returns it. */
	read() {
		this.select.value = choices.get(this.key);
		return Number(this.select.value = this.select.value || `${this.usual}`);
	}
}

/** The field for a search, which / reaches. */
class SearchField {
	constructor() {
		this.node = html("input", { type: "search", placeholder: "Search  ( / )", "aria-label": "Search" });
		this.wasTyped = false;
		this.node.addEventListener("input", () => {
			this.wasTyped = true;
			choices.change({ search: this.node.value });
		});
		addEventListener("keydown", (event) => {
			if (event.key !== "/" || event.target === this.node) return;
			event.preventDefault();
			this.node.select();
			this.node.focus();
		});
	}

	/** Once for each drawing. */
	read() {
		const text = choices.get("search"), { wasTyped } = this;
		if (this.node.value !== text) this.node.value = text;
		this.wasTyped = false;
		return text.trim() ? new Pattern(text.trim(), wasTyped) : null;
	}
}

/** What a search matches. Any letter case; a bar parts alternatives; quotes ask for the whole name. */
class Pattern {
	/** @param {string} text not blank @param {boolean} wasTyped just now, and not read from a URL */
	constructor(text, wasTyped) {
		this.text = text;
		this.wasTyped = wasTyped;
		this.whole = /^".+"$/.test(text) ? text.slice(1, -1) : "";
		this.parts = text.toLowerCase().split("|").map((part) => part.trim()).filter(Boolean);
	}

	/** @param {string} name */
	fits(name) {
		const shown = inert(name);
		return this.whole ? shown === this.whole : this.parts.some((part) => shown.toLowerCase().includes(part));
	}

	/**
	 * Its arguments count only if the search has a bracket, as they are seldom shown.
	 * @param {string} name
	 */
	fitsFunction(name) {
		if (!this.whole && /[<(]/.test(this.text)) return this.fits(name) || this.fits(bareName(name));
		// Most names fail this, which spares taking them apart.
		if (!this.text.includes("::") && !(this.whole ? inert(name).includes(this.whole) : this.fits(name)))
			return false;
		const bare = inert(bareName(name));
		return this.fits(bare) || (this.whole !== "" &&
			(this.fits(name) || bare.endsWith(`::${this.whole}`) ||
				(bare !== name && bare.endsWith(` ${this.whole}`))));
	}

	/** @param {string} path */
	fitsPath(path) {
		return this.fits(this.text.includes("/") ? path : fileName(path));
	}

	/** @param {Label} label */
	fitsLabel([name, object]) {
		return (name !== null && this.fitsFunction(name)) || (object !== null && this.fitsPath(object));
	}
}
