/** @param {string} name as given to document_attach() */
async function loadBytes(name) {
	const holder = /** @type {HTMLElement} */ (document.getElementById(`data-${name}`));
	const text = atob(holder.textContent || "");
	const packed = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
	const stream = /** @type {ReadableStream} */ (new Response(packed).body);
	return new Uint8Array(await new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

async function loadFacts() {
	return JSON.parse(new TextDecoder().decode(await loadBytes("facts")));
}

function isDark() {
	return document.documentElement.dataset.theme === "dark";
}

const darkPreference = matchMedia("(prefers-color-scheme: dark)");

/** The URL's, or else the browser's. */
function applyTheme() {
	const chosen = choices.get("theme"), isKnown = chosen === "dark" || chosen === "light";
	const theme = isKnown ? chosen : darkPreference.matches ? "dark" : "light";
	if (document.documentElement.dataset.theme !== theme) document.documentElement.dataset.theme = theme;
}

/** @param {string} title @param {string[]} details */
function pageHeader(title, details) {
	document.title = `${inert(title)} \u2013 leadsamp`;
	return html("header", {}, span("brand", "leadsamp"),
		html("div", {}, html("h1", { title: inert(title) }, inert(title)),
			html("div", { class: "dim clipped" }, details.map(inert).join(" \u00b7 "))),
		button("Light / dark", () => choices.change({ theme: isDark() ? "light" : "dark" })));
}

/** @param {Finding[]} findings */
function findingsCard(findings) {
	const items = findings.flatMap(({ code, message }) =>
		[html("dt", {}, span("tag", inert(code))), html("dd", {}, inert(message))]);
	return findings.length > 0 && html("section", { id: "findings", "aria-label": "Findings" },
		html("dl", { class: "findings" }, ...items));
}

/**
 * Ends with data-state on the root, which is how a program knows that the page is drawn.
 * @param {() => Promise<void>} build
 */
async function openPage(build) {
	document.getElementById("unfinished")?.remove();
	darkPreference.addEventListener("change", () => choices.redraw());
	applyTheme();
	try {
		await build();
		document.documentElement.setAttribute("data-state", "ready");
	} catch (error) {
		document.body.append(html("section", { role: "alert" },
			`This page cannot be shown (${error}). It needs a browser from 2023 or later; ` +
			"if yours is one, the file is damaged: make it again."));
		document.documentElement.setAttribute("data-state", "failed");
	}
}
