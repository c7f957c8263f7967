const USER_FRAME = 0, KERNEL_FRAME = 1, TASK_FRAME = 2, GAP_FRAME = 3, TAIL_FRAME = 4;

/** The brackets of an operator are its name. */
const NAME_PARTS = /\boperator ?(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?) ?|->|[^<>()o-]+|[^]/g;

/**
 * Without its parameters and template arguments. Brackets that follow no name, as in Rust's
 * <A as B>::f or Python's <module>, are part of it.
 * @param {string} name
 */
function bareName(name) {
	if (!/[<(]/.test(name)) return name;
	let bare = "", depth = 0, follows = false;
	for (const part of name.replace(/\(anonymous namespace\)::/g, "").match(NAME_PARTS) || []) {
		if ((part === "<" || part === "(") && (depth || follows)) depth++;
		else if (depth) depth -= Number(part === ">" || part === ")");
		else [bare, follows] = [bare + part, /[\w\]]$/.test(part) || /operator\W+$/.test(bare + part)];
	}
	return depth ? name : bare.replace(/ const\b/g, "").trim();
}

/**
 * A long name loses its arguments, then its outer scopes, then its end.
 * @param {string} name @param {number} room in letters
 */
function fitName(name, room) {
	if (name.length <= room) return name;
	let text = bareName(name);
	const scopes = text.includes("<") && !text.includes("operator") ? [text] : text.split("::");
	for (let first = 1; text.length > room && first < scopes.length; first++)
		text = `\u2026${scopes.slice(first).join("::")}`;
	return text.length > room ? `${text.slice(0, room - 1)}\u2026` : text;
}

/** @param {Label} label */
function frameName([name, object]) {
	return name === null ? fileName(object || "") : name;
}

/**
 * For a table. The whole name is in its tooltip.
 * @param {string} name
 */
function fitToCell(name) {
	const letterPixels = 7.3;
	return fitName(inert(name), Math.floor(Math.max(0.3 * innerWidth, 130) / letterPixels));
}
