/* Which columns the rows have, whatever their format. */
#pragma once

#include "base/clock.h"
#include "base/digits.h"
#include "base/metric.h"
#include "query/replay/replay.h"

enum script_format {
	SCRIPT_TEXT,
	SCRIPT_CSV,
	SCRIPT_JSONL,
	SCRIPT_PERF,
};

struct script_request {
	enum script_format format;
	bool cumulative, members, raw, regions, syscalls;
	bool hides_counts; /* of calls, in text */
	bool nanoseconds; /* in the times of text, which otherwise end at microseconds */
	const char *every; /* as typed */
	string_vector fields; /* each -F, as typed */
	const string_vector *metrics;
	const struct filter *filter;
};

static inline unsigned time_decimals(const struct script_request *request)
{
	return request->nanoseconds ? 9 : 6;
}

/* The decimals of a time in seconds. `at` has DIGITS_ROOM. */
static inline char *put_time_decimals(char *at, const struct script_request *request, uint64_t ns)
{
	ns %= NS_PER_S;
	return put_digits(at, request->nanoseconds ? ns : ns / NS_PER_US, time_decimals(request));
}

struct layout {
	const struct script_request *request;
	const struct description *description;
	const struct call_kind *calls; /* the kind that the rows are of; NULL for readouts */
	u32_vector fields; /* each once, in the order shown */
	bool *named; /* by field: by -F, so a key that rows have even where it is null */
	u32_vector events; /* those of FIELD_COUNTS */
	u32_vector shown_metrics; /* those of FIELD_METRICS, as places in `metrics` */
	metric_vector metrics;
	bool *unavailable; /* by event */
};

/* `layout` starts as all zeros. The other two must outlive it. */
struct error *layout_init(struct layout *layout, const struct replay *replay,
			  const struct script_request *request) MUST_USE;
void layout_deinit(struct layout *layout);

bool layout_has(const struct layout *layout, enum field field);
void layout_drop(struct layout *layout, enum field field);

static inline const char *layout_key(const struct layout *layout, enum field field)
{
	return field_spec(layout->description, field)->name;
}

static inline const struct event *layout_event(const struct layout *layout, uint32_t event)
{
	return &layout->description->events.items[event];
}
