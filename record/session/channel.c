#include "record/session/channel.h"

#include <limits.h>

#include "base/clock.h"
#include "ledger/transcribe/waits.h"
#include "record/session/attributes.h"

enum {
	MAP_RECORD_BYTES_MAX = PATH_MAX + 256,
	SWITCH_RECORD_BYTES_MAX = 256,
	WAKES_PER_RING = 4,
	WAKE_BYTES_MAX = 4 << 20,
};

struct channel *channel_create(uint32_t number, enum lost_records carries, struct place place,
			       uint64_t pages)
{
	/* A mapped file must be opened at once, before it can be replaced or deleted. */
	uint64_t wake_bytes = carries == LOST_MAPS_AND_TASKS
				      ? 1
				      : MIN(pages * (uint64_t)getpagesize() / WAKES_PER_RING,
					    (uint64_t)WAKE_BYTES_MAX);
	struct perf_event_attr owner = ring_owner_attributes(wake_bytes);
	struct channel *channel = xcalloc(1, sizeof(*channel));
	channel->number = number;
	channel->carries = carries;
	if (ring_init(&channel->ring, &owner, place, pages))
		return channel;
	channel_destroy(channel);
	return NULL;
}

void channel_destroy(struct channel *channel)
{
	if (!channel)
		return;
	ring_deinit(&channel->ring);
	free(channel);
}

static uint64_t count_births(struct record_run run)
{
	uint64_t births = 0;
	for (struct perf_event_header header; run.at + sizeof(header) <= run.bytes.count;
	     run.at += MAX((size_t)header.size, sizeof(header))) {
		memcpy(&header, run.bytes.items + run.at, sizeof(header));
		births += header.type == PERF_RECORD_FORK;
	}
	return births;
}

void channel_drain(struct channel *channel, uint64_t sample_bytes_max, struct pump *pump)
{
	if (!ring_unread(&channel->ring))
		return;
	struct record_run run = { .ring = channel->number };
	uint64_t longest = channel->carries == LOST_MAPS_AND_TASKS ? MAP_RECORD_BYTES_MAX
			   : channel->carries == LOST_SWITCHES
				   ? SWITCH_RECORD_BYTES_MAX
				   : sample_bytes_max + channel->ring.stack_bytes;
	channel->was_full = ring_drain(&channel->ring, longest, &run.bytes);
	run.holds_samples = channel->carries == LOST_SAMPLES;
	run.holds_waits = channel->carries == LOST_SWITCHES;
	run.holds_tasks = channel->carries == LOST_MAPS_AND_TASKS;
	run.samples_may_be_lost = channel->was_full && run.holds_samples;
	run.drained_ns = monotonic_ns();
	if (channel->carries == LOST_MAPS_AND_TASKS)
		channel->births += count_births(run);
	uint64_t last_ns = channel->sleepers ? sleepers_scan(channel->sleepers, &run.bytes) : 0;
	pump_add_run(pump, run);
	if (!channel->sleepers || !channel->was_full)
		return;
	/* The kernel tells of a loss only after it, by when other CPUs have ended its waits. */
	struct kernel_record record =
		made_record(RECORD_SWITCHES_UNSEEN, channel->any_counter_id, last_ns);
	record.amount = run.drained_ns;
	pump_add_run(pump, run_of_record(&record, channel->number));
}

void channel_report_last_loss(const struct channel *channel, bool lost_is_known, struct pump *pump)
{
	/* A clock's count of lost samples also rises when its timer is late, with room to spare. */
	if (!channel->was_full || (lost_is_known && !channel->lost))
		return;
	struct kernel_record record =
		made_record(PERF_RECORD_LOST, channel->any_counter_id, monotonic_ns());
	record.lost = channel->lost;
	pump_add_run(pump, run_of_record(&record, channel->number));
}
