#include "query/rates.h"

#include "query/interval.h"

#include <math.h>

static bool is_measurable(const struct event_total *total)
{
	return total->expected_ns || !total->throttled_ns;
}

struct rate rate_between(const struct event_total *earlier, const struct event_total *later,
			 uint64_t length_ns)
{
	struct event_total between = total_between(earlier, later);
	struct interval_amount amount = interval_amount_of(&between);
	if (!(amount.coverage > 0) || !is_measurable(earlier) || !is_measurable(later))
		return (struct rate){ NAN };
	return (struct rate){ estimate_of(&amount) * 1e9 / (double)length_ns,
			      is_estimated(&amount) };
}
