#include "ledger/transcribe/advice.h"

#include "base/arithmetic.h"
#include "ledger/account/unnamed.h"
#include "symbols/jit.h"

/* Readers say more. The recorder speaks up only for what spoils a profile. */
static const double UNNAMED_PERCENT = 25, CUT_PERCENT = 20, INTERPRETED_PERCENT = 10;
static const double DOUBTED_PERCENT = 1;

enum {
	/* With fewer, Python did little but start. */
	INTERPRETED_SAMPLES_MIN = 20,
};

static double percent(uint64_t part, uint64_t whole)
{
	return 100 * (double)part / (double)MAX(whole, 1);
}

static const char *remedy_for(enum truncation_cause cause, const struct description *description)
{
	switch (cause) {
	case CUT_NO_FRAME_POINTER:
		return description->call_graph == CALL_GRAPH_FRAME_POINTER &&
				       machine_named(description->architecture)
			       ? "they pass through code that keeps no frame pointer; record with "
				 "-g "
				 "in place of --call-graph fp"
			       : "they pass through code that keeps no frame pointer; build it "
				 "with "
				 "-fno-omit-frame-pointer";
	case CUT_CHAIN_LIMIT:
		return "they are deeper than the kernel follows frame pointers; raise "
		       "kernel.perf_event_max_stack, or record with --call-graph dwarf,64K";
	case CUT_COPY_ENDED:
		return description->stack_bytes < STACK_COPY_BYTES_MAX
			       ? "they are deeper than the copy of the stack; record with "
				 "--call-graph dwarf,64K, or build with -fno-omit-frame-pointer"
			       : "they are deeper than the largest copy of the stack; build with "
				 "-fno-omit-frame-pointer, and record with -g";
	case CUT_SMALL_RING:
		return "the rings had room for only a short copy of each stack; raise 'ulimit -l', "
		       "or give a larger -m or a longer period (-c)";
	case CUT_UNDESCRIBED:
		return description->call_graph == CALL_GRAPH_JOINED
			       ? "they pass through code with neither unwind tables nor frame "
				 "pointers; "
				 "build it with -fasynchronous-unwind-tables"
			       : "they pass through code with no unwind tables; build it with "
				 "-fasynchronous-unwind-tables or, if it keeps frame pointers, "
				 "record with -g";
	case CUT_JVM:
		return "the JVM's code keeps no frame pointers, which only a new start can change: "
		       "record the command with --runtimes, or run java with "
		       "-XX:+PreserveFramePointer";
	default:
		return NULL;
	}
}

static void advise_on_stacks(const struct description *description,
			     const struct stack_walker *walker, struct findings *notes)
{
	uint64_t cut = 0;
	enum truncation_cause commonest = CUT_OTHER;
	for (enum truncation_cause cause = CUT_OTHER; cause < CUT_CAUSES; cause++) {
		cut += walker->stacks[cause];
		commonest = walker->stacks[cause] > walker->stacks[commonest] ? cause : commonest;
	}
	uint64_t all = cut + walker->stacks[NOT_CUT];
	const char *remedy = remedy_for(commonest, description);
	if (remedy && all >= ENOUGH_SAMPLES && percent(cut, all) > CUT_PERCENT)
		findings_add(notes, FINDING_CUT_STACKS,
			     "%.1f%% of the stacks lack their outer callers, so the counts with "
			     "callees, and "
			     "those of --own-code, are too low; %s",
			     percent(cut, all), remedy);
}

void advise_on_code(const struct block_writer *block_writer, const struct stack_walker *walker,
		    struct findings *notes)
{
	const struct description *description = block_writer->account.description;
	const struct code_tally *code = &block_writer->code;
	const char *event = description->events.items[0].name;
	if (percent(code->doubted, code->sampled) >= DOUBTED_PERCENT)
		findings_add(notes, FINDING_REUSED_CODE,
			     "up to %.1f%% of %s may have the wrong name: a JIT map gives its "
			     "addresses two names, and does not say when they were reused; have "
			     "the runtime write a jitdump file, as node does with --perf-prof",
			     percent(code->doubted, code->sampled), event);
	/* The rest is advice for one who is recording now. */
	if (block_writer->keeps_no_account)
		return;
	if (!code->names_python &&
	    block_writer->account.events.items[0].samples >= INTERPRETED_SAMPLES_MIN &&
	    percent(code->interpreted, code->sampled) >= INTERPRETED_PERCENT)
		findings_add(
			notes, FINDING_INTERPRETED,
			"%.1f%% of %s is in Python's interpreter; to name its functions, "
			"%srun Python 3.12 or later with -X perf%s",
			percent(code->interpreted, code->sampled), event,
			namer_jit(block_writer->namer)->policy.asks ? ""
								    : "record with --runtimes, or ",
			call_graph_uses_dwarf(description->call_graph) ? ""
								       : " and record with -g");
	advise_on_stacks(description, walker, notes);
}

static struct object_record get_object(const void *block_writer, uint32_t object)
{
	return block_writer_object(block_writer, object);
}

void advise_on_names(struct block_writer *block_writer,
		     const struct recording_status *recording_status)
{
	if (block_writer->account.events.items[0].samples >= ENOUGH_SAMPLES)
		diagnose_unnamed(&block_writer->account, recording_status,
				 (struct object_source){ block_writer, get_object },
				 UNNAMED_PERCENT);
}
