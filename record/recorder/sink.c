#include "record/recorder/sink.h"

#include "base/files.h"

static struct transcriber *transcriber_of(void *context)
{
	return *(struct transcriber **)context;
}

static void add_counter(void *context, const struct counter *counter)
{
	transcriber_add_counter(transcriber_of(context), counter);
}

static const struct counter *find_counter(void *context, uint64_t id)
{
	return transcriber_find_counter(transcriber_of(context), id);
}

static struct error *feed(void *context, const struct counter *counter,
			  const struct kernel_record *record)
{
	return transcriber_feed(transcriber_of(context), counter, record);
}

static void ring_was_full(void *context, uint32_t ring)
{
	transcriber_ring_was_full(transcriber_of(context), ring);
}

static struct error *flush(void *context, uint64_t time_ns)
{
	return transcriber_end_round(transcriber_of(context), time_ns);
}

static struct error *begin_stretch(void *context, const struct summary *so_far)
{
	return transcriber_begin_stretch(transcriber_of(context), so_far);
}

static bool needs_turns(void *context, size_t workers)
{
	return transcriber_needs_turns(transcriber_of(context), workers);
}

static void begin_sharing(void *context, size_t workers)
{
	transcriber_begin_sharing(transcriber_of(context), workers);
}

static bool feed_shared(void *context, size_t worker, const struct counter *counter,
			const struct kernel_record *record)
{
	return transcriber_feed_shared(transcriber_of(context), worker, counter, record);
}

static void prepare(void *context, size_t worker, const struct counter *counter,
		    const struct kernel_record *record, byte_vector *room)
{
	transcriber_prepare(transcriber_of(context), worker, counter, record, room);
}

static struct error *feed_prepared(void *context, const struct counter *counter,
				   const struct kernel_record *record, const void *prepared)
{
	return transcriber_feed_prepared(transcriber_of(context), counter, record, prepared);
}

static void write_shared(void *context, size_t worker)
{
	transcriber_write_shared(transcriber_of(context), worker);
}

static void begin_flush(void *context)
{
	transcriber_begin_flush(transcriber_of(context));
}

static struct error *end_sharing(void *context)
{
	return transcriber_end_sharing(transcriber_of(context));
}

static void flush_shared(void *context, size_t worker)
{
	transcriber_flush_shared(transcriber_of(context), worker);
}

struct sink sink_for(struct transcriber **transcriber)
{
	static const struct sharing_sink sharing = { needs_turns, begin_sharing, feed_shared,
						     prepare,	  feed_prepared, write_shared,
						     end_sharing, begin_flush,	 flush_shared };
	return (struct sink){ transcriber,
			      add_counter,
			      find_counter,
			      feed,
			      ring_was_full,
			      flush,
			      .sharing = &sharing,
			      begin_stretch,
			      .wants_command_lines = proc_has_our_pids() };
}
