#include "query/perfdata/import.h"

#include "base/arithmetic.h"
#include "base/files.h"
#include "base/units.h"
#include "ledger/transcribe/transcriber.h"
#include "query/perfdata/bases.h"
#include "query/perfdata/batches.h"
#include "query/perfdata/deferred.h"
#include "query/perfdata/describe.h"
#include "query/perfdata/groups.h"
#include "query/perfdata/sorter.h"
#include "symbols/past_modules.h"

#include <sys/utsname.h>

enum {
	MISC_LOST_BY_FILTER = 1 << 15,
};

struct import {
	struct perf_file *file;
	const struct description *description;
	struct transcriber *transcriber;
	VECTOR(struct counter) counters; /* by source */
	bool one_sampler; /* every sample is the first event's, whatever its id */
	bool is_stretch; /* of a longer run, perhaps */
	struct counter_bases bases;
	struct map version_by_build; /* the inode and generation of its last map */
	uint64_t now_ns;
	uint64_t malformed, strays; /* records that were left out */
	uint64_t lost_in_rings, lost_by_counters;
	struct map unsampled_tasks; /* those that were seen to start */
	struct deferred_chains deferred;
	char *program_path; /* of the record being fed */
};

static bool ran_here(const struct description *description)
{
	struct utsname own;
	return !uname(&own) && !strcmp(own.nodename, description->host) &&
	       !strcmp(own.release, description->kernel);
}

/* perf opens a group's events at the same places in the same order, so their sources pair up. */
static void share_instances(struct import *import)
{
	CLEANUP(map_deinit) struct map by_place = { 0 };
	AUTO_VECTOR u32_vector places = { 0 };
	vector_resize(&places, import->file->events.count);
	for (size_t source = 1; source < import->counters.count; source++) {
		struct counter *counter = &import->counters.items[source];
		counter->instance =
			*map_insert(&by_place, event_placed_by(import->description, counter->event),
				    places.items[counter->event]++, counter->instance);
	}
}

static void add_counters(struct import *import)
{
	const struct perf_file *file = import->file;
	vector_for_each(source, &file->sources) {
		const struct perf_file_event *event = &file->events.items[source->event];
		bool has_values = event->attr.sample_type & PERF_SAMPLE_READ;
		struct counter counter = {
			.id = source->id,
			.event = source->event,
			.instance = (uint32_t)import->counters.count,
			.ring = source->ring,
			.cpu = source->cpu,
			.inherited = has_values && event->attr.inherit && !source->whole_cpu,
			.layout = event->layout,
		};
		vector_push(&import->counters, counter);
	}
	share_instances(import);
	vector_for_each(counter, &import->counters)
		transcriber_add_counter(import->transcriber, counter);
	import->one_sampler = readout_width(import->description, 0) == file->events.count;
	import->is_stretch = may_begin_in_mid_run(file);
}

/* perf lists one build id for each path: that of the file which lay there at the end. */
static void notice_replacement(struct import *import, const struct perf_build_id *id,
			       const struct kernel_map *map)
{
	uint32_t version = (uint32_t)(map->inode ^ map->generation);
	uint32_t *last = map_insert(&import->version_by_build,
				    (uint64_t)(id - import->file->build_ids.items), 0, version);
	if (*last != version)
		transcriber_note(import->transcriber, FINDING_NO_SYMBOLS,
				 "%s was replaced during the recording, so its earlier samples may "
				 "have wrong names; record with --buildid-mmap",
				 map->path);
	*last = version;
}

/* perf lists the build ids apart from the maps, unless it was given --buildid-mmap. */
static void add_build_id(struct import *import, struct kernel_record *record)
{
	struct kernel_map *map = &record->map;
	const struct perf_build_id *id = perf_file_build_id(
		import->file,
		starts_with(map->path, PERF_KERNEL_PATH) ? PERF_KERNEL_PATH : map->path);
	if (!id || map->build_id_size)
		return;
	/* The maps that perf makes up have neither a time nor a generation. */
	if (record->time_ns && map->inode && id->size)
		notice_replacement(import, id, map);
	memcpy(map->build_id, id->bytes, id->size);
	map->build_id_size = id->size;
}

static void map_bpf_program(struct import *import, struct kernel_record *record)
{
	free(TAKE(import->program_path));
	record->map.path = import->program_path = xasprintf(BPF_MAP_PREFIX "%s", record->map.path);
	record->type = PERF_RECORD_MMAP;
	record->misc = PERF_RECORD_MISC_KERNEL;
	record->pid = UNKNOWN_ID;
}

/* At its end, perf adds each counter's own sum of losses, with no time. The rings told of most. */
static bool admit_loss(struct import *import, const struct sorted_record *sorted,
		       const struct kernel_record *record)
{
	if (record->misc & MISC_LOST_BY_FILTER)
		return false;
	struct perf_event_header header;
	memcpy(&header, sorted->bytes, sizeof(header));
	bool is_sum = !record->time_ns &&
		      (import->description->start_ns || header.type == PERF_RECORD_LOST_SAMPLES);
	*(is_sum ? &import->lost_by_counters : &import->lost_in_rings) += record->lost;
	return !is_sum;
}

/* Whether to feed it. */
static bool prepare(struct import *import, const struct sorted_record *sorted,
		    struct kernel_record *record, uint32_t *source)
{
	switch (record->type) {
	case PERF_RECORD_FORK:
		/* Those that perf makes up for running tasks have no time. */
		if (record->time_ns && !import->file->events.items->attr.inherit)
			map_set(&import->unsampled_tasks, (uint32_t)record->tid, 0, 0);
		return true;
	case PERF_RECORD_SAMPLE:
		if (import->unsampled_tasks.count)
			map_remove(&import->unsampled_tasks, (uint32_t)record->tid, 0);
		if (!*source && record->values.count)
			*source = perf_file_source(import->file, record->values.counters[0].id);
		if (*source || import->one_sampler)
			return true;
		import->strays++;
		return false;
	case PERF_RECORD_MMAP:
		add_build_id(import, record);
		return !perf_is_guest(record->misc);
	case PERF_RECORD_KSYMBOL:
		map_bpf_program(import, record);
		return true;
	case PERF_RECORD_LOST:
		return admit_loss(import, sorted, record);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		*source = perf_file_source(import->file, record->id);
		return true;
	case RECORD_CALLCHAIN_DEFERRED:
	case PERF_RECORD_READ: /* from `perf record -s`, and for some tasks only */
		return false;
	default:
		return true;
	}
}

static struct error *feed_record(void *context, const struct sorted_record *sorted,
				 struct kernel_record *record)
{
	struct import *import = context;
	import->malformed += !record;
	if (!record)
		return NULL;
	TRY(deferred_chains_join(&import->deferred, record));
	uint32_t source = sorted->source;
	if (!prepare(import, sorted, record, &source))
		return NULL;
	const struct counter *counter = &import->counters.items[source];
	if (import->is_stretch && record->type == PERF_RECORD_SAMPLE)
		subtract_bases(
			&import->bases, &record->values,
			counter->inherited ? (uint32_t)record->tid : 0,
			record->sample.period
				?: event_fixed_period(
					   &import->description->events.items[counter->event]));
	record->time_ns = sorted->time_ns ?: import->now_ns;
	import->now_ns = MAX(import->now_ns, record->time_ns);
	return transcriber_feed(import->transcriber, counter, record);
}

static bool write_blocks(void *context, size_t worker)
{
	const struct import *import = context;
	return transcriber_write_shared(import->transcriber, worker);
}

static struct error *feed_records(struct import *import, struct perf_sorter *sorter)
{
	struct kernel_record record = { PERF_RECORD_COMM, .time_ns = import->now_ns,
					.cpu = UNKNOWN_ID, .comm = "swapper" };
	TRY(transcriber_feed(import->transcriber, import->counters.items, &record));
	transcriber_begin_sharing(import->transcriber, 2);
	struct error *error = perf_use_records(
		import->file, sorter, (struct record_user){ import, feed_record, write_blocks });
	return error_first(error, transcriber_end_sharing(import->transcriber));
}

static void note_event(struct import *import, uint32_t index)
{
	const struct event *event = &import->description->events.items[index];
	const struct perf_event_attr *attr = &import->file->events.items[index].attr;
	if (!event->period || perf_is_dummy(attr))
		return;
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW &&
	    !event->trace)
		transcriber_note(import->transcriber, FINDING_NOT_DECODED,
				 "the file has no format of %s that can be read, so its samples "
				 "have no fields; record it again",
				 event->name);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		transcriber_note(import->transcriber, FINDING_NOT_DECODED,
				 "the branch stacks of %s are not decoded, only the samples that "
				 "carry them; read them with 'perf report -b'",
				 event->name);
	if (!(attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)) &&
	    !event_fixed_period(event))
		transcriber_note(
			import->transcriber, FINDING_NOT_DECODED,
			"%s was sampled by frequency with no periods stored, so its counts "
			"are only numbers of samples; record without --no-period",
			event->name);
}

/* What perf's settings keep out of the file. */
static void note_scope(struct import *import)
{
	const struct perf_event_attr *attr = &import->file->events.items->attr;
	size_t sampling = 0, untimed = 0;
	vector_for_each(event, &import->file->events) {
		bool samples = event->attr.sample_period && !perf_is_dummy(&event->attr);
		sampling += samples;
		untimed += samples && !(event->attr.sample_type & PERF_SAMPLE_TIME);
	}
	if (untimed)
		transcriber_note(
			import->transcriber, FINDING_UNTIMED, "%s; record with -T",
			untimed == sampling
				? "the samples have no times, so all stand at 0"
				: "some events' samples have no times, so theirs are wrong");
	if (attr->write_backward)
		transcriber_note(
			import->transcriber, FINDING_LOST,
			"perf overwrote its rings, so any older samples are gone, and their "
			"number is unknown; record without --overwrite");
	bool whole_cpus = false;
	vector_for_each(source, &import->file->sources)
		whole_cpus |= source->whole_cpu;
	if (!whole_cpus && import->unsampled_tasks.count)
		transcriber_note(import->transcriber, FINDING_MISSED_TASKS,
				 "perf did not follow the threads and children that were started "
				 "(%s), so they are in no count; use 'leadsamp record'",
				 format_count(import->unsampled_tasks.count).text);
}

static void note_omissions(struct import *import, const struct perf_sorter *sorter)
{
	struct transcriber *transcriber = import->transcriber;
	if (import->file->has_aux_trace)
		transcriber_note(
			transcriber, FINDING_NOT_DECODED,
			"the file's AUX trace (Intel PT, CoreSight or SPE) is not decoded; "
			"turn it into samples with 'perf inject --itrace'");
	for (uint32_t event = 0; event < import->description->events.count; event++)
		note_event(import, event);
	note_scope(import);
	if (import->strays)
		transcriber_note(transcriber, FINDING_NOT_DECODED,
				 "samples of no event that the file describes were left out (%s); "
				 "record again",
				 format_count(import->strays).text);
	if (import->lost_by_counters > import->lost_in_rings && import->is_stretch) {
		transcriber_note(transcriber, FINDING_LOST,
				 "the whole run lost %s samples, of which this file may lack more "
				 "than it tells",
				 format_count(import->lost_by_counters).text);
	} else if (import->lost_by_counters > import->lost_in_rings) {
		uint64_t untimed = import->lost_by_counters - import->lost_in_rings;
		transcriber_add_untimed_loss(transcriber, untimed);
		transcriber_note(
			transcriber, FINDING_LOST,
			"the file does not say when %s of them were lost, so it may have been "
			"after its last sample; they are in no count",
			format_count(untimed).text);
	}
	if (perf_sorter_fell_short(sorter))
		transcriber_note(
			transcriber, FINDING_NO_SYMBOLS,
			"the records are too far out of order to be sorted in memory, so "
			"some samples may lack names or have those of another moment; record "
			"with a smaller ring (-m)");
}

static bool note_damage(struct import *import, struct perf_ending ending)
{
	CLEANUP(findings_deinit) struct findings notes = { 0 };
	note_perf_damage(import->file, ending, &notes);
	if (import->malformed)
		findings_add(&notes, FINDING_DAMAGED,
			     "malformed records were left out (%s); copy or record it again",
			     format_count(import->malformed).text);
	vector_for_each(note, &notes.list)
		transcriber_note(import->transcriber, note->kind, "%s", note->message);
	return notes.list.count;
}

/* A recording with no end is how the readers learn that something is missing. */
static struct error *finish(struct import *import, struct perf_ending ending)
{
	if (note_damage(import, ending) || ending.how == PERF_ENDS_CUT || import->file->unfinished)
		return transcriber_flush(import->transcriber);
	struct summary summary = {
		.end_ns = import->now_ns,
		.wall_ns = import->now_ns - import->description->start_ns,
		.exit_status = -1,
	};
	AUTO_VECTOR __typeof__(summary.totals) unknown = { 0 };
	vector_resize(&unknown, import->description->events.count);
	summary.totals = unknown;
	return transcriber_finish(import->transcriber, &summary);
}

static void import_deinit(struct import *import)
{
	transcriber_destroy(import->transcriber);
	vector_deinit(&import->counters);
	map_deinit(&import->unsampled_tasks);
	map_deinit(&import->version_by_build);
	counter_bases_deinit(&import->bases);
	deferred_chains_deinit(&import->deferred);
	free(import->program_path);
}

struct error *import_perf_data(struct perf_file *file, int destination)
{
	if (file->counts_only)
		return error_failure("this is from 'perf stat record', and has counts but no "
				     "samples; read it with 'leadsamp script'");
	CLEANUP(description_deinit) struct description description;
	description_init(&description);
	TRY(perf_find_groups(file));
	TRY(describe_perf_file(file, &description));
	AUTO_DESTROY(perf_sorter) *sorter = perf_sorter_create(file);
	TRY(perf_sorter_start(sorter, &description.start_ns));

	CLEANUP(import_deinit)
	struct import import = { file, &description, .now_ns = description.start_ns,
				 .deferred = { file } };
	TRY(transcriber_create(WRITE_TO(destination), &description, &import.transcriber));
	transcriber_look_back(import.transcriber, file->modified_unix_ns, ran_here(&description));
	add_counters(&import);
	TRY(feed_records(&import, sorter));
	note_omissions(&import, sorter);
	return finish(&import, perf_sorter_ending(sorter));
}
