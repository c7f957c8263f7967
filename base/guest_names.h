/* The names that Python, node and the JVM give their functions, which hold more than a name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum guest_kind {
	GUEST_NONE,
	GUEST_PYTHON, /* py::Cart.price:/srv/app.py */
	GUEST_V8, /* JS:*price /srv/app.js:3:14, where the marks tell how it was compiled */
	GUEST_JVM, /* long shop.Cart.price(int) */
};

/* The texts lie in the symbol. */
struct guest_name {
	enum guest_kind kind;
	const char *name; /* as a programmer writes it; it is empty for an anonymous function */
	int name_length;
	const char *path; /* of its source, or empty; V8's line and column follow it */
	int path_length;
};

struct guest_name guest_name_of(const char *symbol);
/* Its name, less outer packages and classes while it is wider than that. The caller frees it. */
char *guest_short_name(struct guest_name guest, size_t width);
/* The same text for all the compilations of one function. The caller frees it. */
char *without_tier(const char *symbol);
/* Without what differs from run to run in a class that the JVM made. The caller frees it. */
char *without_class_numbers(const char *symbol);
