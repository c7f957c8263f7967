"use strict";

/**
 * Strings become text nodes, so a name from a workload is never markup.
 * @template {Element} T
 * @param {T} node @param {Record<string, string | number>} attributes @param {Child[]} children
 */
function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, `${value}`);
	for (const child of children) if (child) node.append(child);
	return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string | number>} attributes @param {Child[]} children
 */
function html(tag, attributes = {}, ...children) {
	return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
function svg(tag, attributes, ...children) {
	return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element} node @param {Child[]} children */
function refill(node, children) {
	node.replaceChildren();
	fill(node, {}, children);
}

/** @param {string} style @param {Child[]} children */
function span(style, ...children) {
	return html("span", { class: style }, ...children);
}

/** @param {string} text @param {() => void} act */
function button(text, act) {
	const node = html("button", { type: "button" }, text);
	node.addEventListener("click", act);
	return node;
}

/** @param {Child[]} children */
function note(...children) {
	return html("p", { class: "note" }, ...children);
}

/** @param {string} style of the swatch @param {string} text */
function legendKey(style, text) {
	return span("key", span(`swatch ${style}`), text);
}

/** @param {string} id @param {string} title @param {Child[]} controls @param {Child[]} body */
function card(id, title, controls, ...body) {
	const heading = html("div", { class: "heading" }, html("h2", {}, title), span("grow"), ...controls);
	return html("section", { id, "aria-label": title }, heading, ...body);
}

/**
 * Controls and direction marks become \xNN, as on a terminal.
 * @param {string} name
 */
function inert(name) {
	if (/^[ -~]*$/.test(name)) return name;
	return name.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
		Array.from(new TextEncoder().encode(character),
			(byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join(""));
}

/** @param {string} path */
function fileName(path) {
	return path.slice(path.lastIndexOf("/") + 1) || path;
}

/** @param {string} path */
function objectName(path) {
	return html("span", { class: "name dim", title: inert(path) }, inert(fileName(path)));
}

/**
 * Calls the action that is named for the key, unless it is one of the browser's own shortcuts.
 * @param {HTMLElement} node @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
function onKeys(node, actions) {
	node.addEventListener("keydown", (event) => {
		if (!actions[event.key] || event.ctrlKey || event.altKey || event.metaKey) return;
		event.preventDefault();
		actions[event.key](event);
	});
}

/** @param {string} name of a variable in theme.css */
function themed(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Clears the canvas, and gives it that size in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
function penFor(canvas, width, height) {
	canvas.style.height = `${height}px`;
	canvas.width = width * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(devicePixelRatio, devicePixelRatio);
	return pen;
}
