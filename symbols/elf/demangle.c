#include "symbols/elf/demangle.h"

#include "base/files.h"
#include "base/short_symbol.h"
#include "base/vector.h"

/* Keeps out libiberty.h, which declares an xmalloc() of its own. */
#define LIBIBERTY_H
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Fedora puts it */
#endif
#include <pthread.h>
#include <setjmp.h>

enum {
	/* Nested templates refer back to their own parts, so 300 bytes can stand for gigabytes. */
	PLAIN_BYTES_MAX = 1 << 16,
	/* libiberty works on the stack, and by itself refuses a longer C++ name. */
	SHORT_NAME_BYTES = DEMANGLE_RECURSION_LIMIT / 2,
	STACK_BYTES_MAX = 256 << 20,
};

struct plain_name {
	const char *stem; /* mangled */
	VECTOR(char) text;
	bool is_whole;
	jmp_buf too_long; /* the only way to stop libiberty */
};

static void add_piece(const char *piece, size_t length, void *context)
{
	struct plain_name *plain = context;
	if (plain->text.count + length > PLAIN_BYTES_MAX)
		longjmp(plain->too_long, 1);
	vector_append(&plain->text, piece, length);
}

static void *demangle_cpp(void *context)
{
	struct plain_name *plain = context;
	if (!setjmp(plain->too_long))
		plain->is_whole = cplus_demangle_v3_callback(
			plain->stem,
			DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, add_piece,
			plain);
	return NULL;
}

/* On a stack of its own, with room for a copy of each template (I) for each parameter (T). */
static void demangle_long_cpp(struct plain_name *plain)
{
	uint64_t templates = 0, parameters = 0, length = 0;
	for (; plain->stem[length]; length++) {
		templates += plain->stem[length] == 'I';
		parameters +=
			strchr("RO", plain->stem[length]) && strchr("TS", plain->stem[length + 1]);
	}
	uint64_t stack_bytes = (1 << 20) + 1024 * length + 256 * templates * parameters;
	pthread_attr_t attributes;
	pthread_t thread;
	if (stack_bytes > STACK_BYTES_MAX || pthread_attr_init(&attributes))
		return;
	if (!pthread_attr_setstacksize(&attributes, stack_bytes) &&
	    !pthread_create(&thread, &attributes, demangle_cpp, plain))
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

static size_t put_utf8(char *to, uint32_t letter)
{
	size_t more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
	to[0] = (char)(more ? 0xff80U >> more | letter >> 6 * more : letter);
	for (size_t i = 1; i <= more; i++)
		to[i] = (char)(0x80 | (letter >> 6 * (more - i) & 0x3f));
	return more + 1;
}

/* Its length, or 0 if the text starts with none. */
static size_t read_rust_escape(const char *text, uint32_t *letter)
{
	static const char *const escapes[] = { "@$SP$", "*$BP$", "&$RF$", "<$LT$",
					       ">$GT$", "($LP$", ")$RP$", ",$C$" };
	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		*letter = (uint32_t)escapes[i][0];
		if (starts_with(text, escapes[i] + 1))
			return strlen(escapes[i] + 1);
	}
	size_t digits = starts_with(text, "$u") ? strspn(text + 2, "0123456789abcdef") : 0;
	if (digits < 2 || digits > 5 || text[2 + digits] != '$')
		return 0;
	*letter = (uint32_t)strtoul(text + 2, NULL, 16);
	return *letter >= ' ' ? digits + 3 : 0;
}

/* In Rust's legacy names, libiberty leaves a word as it is from its first letter outside ASCII. */
static void finish_rust_escapes(char *text)
{
	char *to = strstr(text, "$u");
	if (!to)
		return;
	for (const char *from = to; *from;) {
		uint32_t letter;
		size_t length = read_rust_escape(from, &letter);
		if (length) {
			to += put_utf8(to, letter);
			from += length;
		} else if (starts_with(from, "..")) {
			to = mempcpy(to, "::", 2);
			from += 2;
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

static void demangle_rust(struct plain_name *plain)
{
	if (!setjmp(plain->too_long))
		plain->is_whole = rust_demangle_callback(plain->stem, 0, add_piece, plain);
}

static char *demangle_one(const char *name)
{
	if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
		return NULL;
	size_t length = strcspn(name, "@");
	AUTO_FREE char *stem = xstrndup(name, length);
	struct plain_name plain = { stem };
	/* Rust first, as its legacy names are valid C++ too. It drops the hash and any suffix. */
	demangle_rust(&plain);
	bool is_rust = plain.is_whole;
	if (!is_rust) {
		plain.text.count = 0;
		if (length > SHORT_NAME_BYTES)
			demangle_long_cpp(&plain);
		else
			demangle_cpp(&plain);
	}
	if (!plain.is_whole || !plain.text.count) {
		vector_deinit(&plain.text);
		return NULL;
	}
	vector_append(&plain.text, name + length, strlen(name + length) + 1);
	if (is_rust)
		finish_rust_escapes(plain.text.items);
	return plain.text.items;
}

char *demangle(const char *name)
{
	if (!strstr(name, TWIN_SEPARATOR))
		return demangle_one(name);
	AUTO_VECTOR VECTOR(char) text = { 0 };
	/* Past the limit, the rest stay as they are. */
	for (const char *end; *name; name = end) {
		end = strstr(name, TWIN_SEPARATOR) ?: name + strlen(name);
		AUTO_FREE char *twin = xstrndup(name, (size_t)(end - name));
		AUTO_FREE char *plain = text.count < PLAIN_BYTES_MAX ? demangle_one(twin) : NULL;
		size_t separator = *end ? strlen(TWIN_SEPARATOR) : 0;
		vector_append(&text, plain ?: twin, strlen(plain ?: twin));
		vector_append(&text, end, separator);
		end += separator;
	}
	return xstrndup(text.items, text.count);
}
