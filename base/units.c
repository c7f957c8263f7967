#include "base/units.h"

#include "base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

struct named_unit {
	const char *names; /* each between spaces */
	uint64_t factor;
};

static const struct named_unit count_units[] = {
	{ "  ", 1 }, { " k ", 1000 }, { " m ", 1000000 }, { " g ", 1000000000 }, { 0 },
};

static const struct named_unit duration_units[] = {
	{ " ns nsec ", 1 },
	{ " us µs μs usec ", NS_PER_US },
	{ " ms msec ", NS_PER_MS },
	{ " s sec secs second seconds ", NS_PER_S },
	{ " m min mins minute minutes ", 60 * NS_PER_S },
	{ " h hour hours ", 3600 * NS_PER_S },
	{ " d day days ", 24 * 3600 * NS_PER_S },
	{ 0 },
};

static const struct named_unit size_units[] = {
	{ " b ", 1 },
	{ " k kb kib ", 1 << 10 },
	{ " m mb mib ", 1 << 20 },
	{ " g gb gib ", 1 << 30 },
	{ 0 },
};

/* A number and the unit after it. A long double holds every 64-bit integer exactly. */
struct number_with_unit {
	long double value;
	char unit[24];
};

static bool split_quantity(const char *text, struct number_with_unit *quantity)
{
	char clean[64];
	size_t length = 0;
	for (; *text; text++) {
		/* A space may set off thousands, but "1 30s" is not 130 seconds. */
		size_t digits = length && isspace((unsigned char)*text)
					? strspn(text + 1, "0123456789")
					: 0;
		if (length == sizeof(clean) - 1 || (digits && digits != 3))
			return false;
		if (!isspace((unsigned char)*text) && *text != '_')
			clean[length++] = (char)tolower((unsigned char)*text);
	}
	clean[length] = '\0';
	if (!isdigit((unsigned char)clean[clean[0] == '.']))
		return false;
	char *unit;
	quantity->value = strtold(clean, &unit);
	int needed = snprintf(quantity->unit, sizeof(quantity->unit), " %s ", unit);
	return needed < (int)sizeof(quantity->unit);
}

static uint64_t find_factor(const struct named_unit *units, const struct number_with_unit *quantity)
{
	for (; units->names; units++)
		if (strstr(units->names, quantity->unit))
			return units->factor;
	return 0;
}

static struct error *not_a(const char *text, const char *expected)
{
	if (strchr(text, ','))
		return error_usage("the comma in '%s' is ambiguous; write %s", text, expected);
	return error_usage("'%s' is not %s", text, expected);
}

static struct error *to_integer(const char *text, long double value, const char *fractional,
				uint64_t *result)
{
	long double whole = roundl(value);
	if (!(whole < 0x1p63L))
		return error_usage("'%s' is too large", text);
	if (fabsl(value - whole) > whole * 1e-18L)
		return error_usage("'%s' is not %s", text, fractional);
	*result = (uint64_t)whole;
	return NULL;
}

struct error *parse_count(const char *text, uint64_t *count)
{
	struct number_with_unit quantity;
	uint64_t factor = split_quantity(text, &quantity) ? find_factor(count_units, &quantity) : 0;
	if (!factor)
		return not_a(text, "a count such as 2000000, 2M or 2e6");
	return to_integer(text, quantity.value * factor, "a whole number", count);
}

struct error *parse_duration(const char *text, uint64_t bare_ns, uint64_t *ns)
{
	const char *expected = "a duration such as 500us, 0.5ms or 2s";
	struct number_with_unit quantity;
	if (!split_quantity(text, &quantity))
		return not_a(text, expected);
	bool bare = !strcmp(quantity.unit, "  ");
	if (bare && !bare_ns && quantity.value != 0)
		return error_usage("'%s' needs a unit: write %s", text, expected);
	uint64_t factor = bare ? bare_ns : find_factor(duration_units, &quantity);
	if (!bare && !factor)
		return not_a(text, expected);
	return to_integer(text, quantity.value * factor, "a whole number of nanoseconds", ns);
}

struct error *parse_size_or_duration(const char *text, uint64_t *bytes, uint64_t *ns)
{
	struct number_with_unit quantity;
	uint64_t factor = split_quantity(text, &quantity) ? find_factor(size_units, &quantity) : 0;
	if (factor && (strcmp(quantity.unit, " m ") != 0 || strchr(text, 'M')))
		return to_integer(text, ceill(quantity.value * factor), "a size", bytes);
	AUTO_DESTROY(error) *error = parse_duration(text, NS_PER_MS, ns);
	return error ? not_a(text, "a size such as 100M, or a duration such as 10s") : NULL;
}

/* Three significant digits, in the largest unit that leaves a digit before the point. */
static struct short_text format_scaled(uint64_t amount, const char *const units[4])
{
	double value = (double)amount;
	size_t unit = 0;
	for (; unit < 3 && value >= 999.5; unit++)
		value /= 1000;
	int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	struct short_text result;
	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, units[unit]);
	return result;
}

struct short_text format_duration(uint64_t ns)
{
	return format_scaled(ns, (const char *const[]){ "ns", "us", "ms", "s" });
}

struct short_text format_size(uint64_t bytes)
{
	return format_scaled(bytes, (const char *const[]){ "bytes", "kB", "MB", "GB" });
}

struct short_text format_count(uint64_t count)
{
	char digits[21];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	struct short_text result = { 0 };
	char *at = result.text;
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return result;
}

struct short_text format_signal(int number)
{
	/* Only glibc from 2.32 on has a call for this. */
#define NAMED(signal) [signal] = #signal
	static const char *const names[] = {
		NAMED(SIGHUP),	NAMED(SIGINT),	NAMED(SIGQUIT),	  NAMED(SIGILL),  NAMED(SIGTRAP),
		NAMED(SIGABRT), NAMED(SIGBUS),	NAMED(SIGFPE),	  NAMED(SIGKILL), NAMED(SIGUSR1),
		NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE),	  NAMED(SIGALRM), NAMED(SIGTERM),
		NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGPOLL),
		NAMED(SIGPWR),	NAMED(SIGSYS),
	};
#undef NAMED
	struct short_text result;
	if ((size_t)number < ARRAY_SIZE(names) && names[number])
		snprintf(result.text, sizeof(result.text), "%s", names[number]);
	else
		snprintf(result.text, sizeof(result.text), "signal %d", number);
	return result;
}
