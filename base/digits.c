#include "base/digits.h"

#include <math.h>
#include <stdio.h>

const uint64_t powers_of_ten[20] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	10000000000,
	100000000000,
	1000000000000,
	10000000000000,
	100000000000000,
	1000000000000000,
	10000000000000000,
	100000000000000000,
	1000000000000000000,
	10000000000000000000u,
};

/* One digit, 0 to 15, in each byte, the leading one in the lowest; letters moved up to a to f. */
static uint64_t spread_hex(uint32_t value)
{
	uint64_t digits = value >> 16 | (uint64_t)(value & 0xffff) << 32;
	digits = (digits >> 8 | digits << 16) & 0x00ff00ff00ff00ff;
	digits = (digits >> 4 | digits << 8) & 0x0f0f0f0f0f0f0f0f;
	uint64_t letters = (digits + 0x0606060606060606) >> 4 & 0x0101010101010101;
	return digits + letters * ('a' - '0' - 10);
}

char *put_hex(char *at, uint64_t value)
{
	unsigned count = hex_length(value);
	if (count > 8)
		at = put_spread(at, spread_hex((uint32_t)(value >> 32)), count - 8);
	return put_spread(at, spread_hex((uint32_t)value), MIN(count, 8U));
}

/* size * 10^decimals to the nearest, ties to even. It is exact for results below 2^52. */
static uint64_t round_scaled(double size, unsigned decimals)
{
	double scale = (double)powers_of_ten[decimals];
	int64_t whole = (int64_t)(size * scale);
	/* fma() does not round the product, which would turn a near miss into a tie. */
	double past_half = fma(size, scale, -((double)whole + 0.5));
	return (uint64_t)whole + (past_half > 0) + (past_half == 0 && whole % 2);
}

static char *put_scaled(char *at, double sign, uint64_t scaled, unsigned decimals)
{
	if (signbit(sign))
		*at++ = '-';
	uint64_t whole = scaled / powers_of_ten[decimals];
	at = put_decimal(at, whole);
	if (!decimals)
		return at;
	*at++ = '.';
	return put_digits(at, scaled % powers_of_ten[decimals], decimals);
}

char *put_fixed(char *at, double value, unsigned decimals)
{
	if (fabs(value) * (double)powers_of_ten[decimals] < 1e15)
		return put_scaled(at, value, round_scaled(fabs(value), decimals), decimals);
	snprintf(at, DIGITS_ROOM, "%.*f", (int)decimals, value);
	return at + strlen(at);
}

char *put_significant(char *at, double value, unsigned digits)
{
	double size = fabs(value);
	if (size == 0)
		return put_scaled(at, value, 0, 0);
	/* What may need an exponent is rare enough for printf. */
	if (!(size >= 1e-4 && size < (double)powers_of_ten[digits - 1]))
		return at + snprintf(at, DIGITS_ROOM, "%.*g", (int)digits, value);
	unsigned decimals = digits - decimal_length((uint64_t)size);
	decimals += (size < 1) + (size < 1e-1) + (size < 1e-2) + (size < 1e-3);
	at = put_scaled(at, value, round_scaled(size, decimals), decimals);
	while (at[-1] == '0')
		at--;
	return at - (at[-1] == '.');
}
