#include "record/recorder/parts.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/spelling.h"
#include "base/units.h"

enum {
	SPAN_NS_MIN = 100 * NS_PER_MS,
};

static bool is_piped(const struct parts *parts)
{
	return !strcmp(parts->stem, "-");
}

/* An earlier run's files are never overwritten. */
static struct error *open_numbered(struct parts *parts, struct output_file *file)
{
	for (struct stat status;;) {
		AUTO_FREE char *name = xasprintf("%s.%" PRIu64, parts->stem, ++parts->number);
		if (!lstat(name, &status))
			continue;
		parts->first_number = parts->first_number ?: parts->number;
		return output_file_init_named(file, name);
	}
}

static struct error *refuse_short_span(uint64_t span_ns)
{
	return span_ns >= SPAN_NS_MIN
		       ? NULL
		       : error_usage("%s is below the limit of %s; give a unit, as in 10s",
				     format_duration(span_ns).text,
				     format_duration(SPAN_NS_MIN).text);
}

static struct error *parse_switch(struct parts *parts, const char *typed)
{
	AUTO_FREE char *word = trimmed_copy(typed, strlen(typed));
	if (!*word || same_spelling(word, "signal"))
		return NULL;
	TRY(parse_size_or_duration(word, &parts->every_bytes, &parts->every_ns));
	return parts->every_bytes ? NULL : refuse_short_span(parts->every_ns);
}

struct error *parts_init(struct parts *parts, const struct record_options *options,
			 const struct record_listener *listener)
{
	*parts = (struct parts){ options, listener, .file.fd = NO_FD, .renewed.fd = NO_FD };
	if (options->last_ns && options->switch_output)
		return error_usage(
			"--last drops what --switch-output would keep; give one of them");
	if (options->last_ns)
		TRY(error_prefix(refuse_short_span(options->last_ns), "--last: "));
	if (options->switch_output)
		TRY(error_prefix(parse_switch(parts, options->switch_output), "--switch-output: "));
	TRY(expand_output_name(options->held_output ? NULL : options->output, &parts->stem));
	if (options->switch_output && is_piped(parts))
		return error_usage("--switch-output makes many files; give -o a name");
	if (options->live_fd)
		return NULL;
	return options->switch_output
		       ? open_numbered(parts, &parts->file)
		       : output_file_init(&parts->file, options->output, options->held_output);
}

void parts_deinit(struct parts *parts)
{
	output_file_deinit(&parts->file);
	free(parts->stem);
}

static bool end_renewal(void *context, bool keep)
{
	struct parts *parts = context;
	keep = keep && output_file_replace(&parts->file, &parts->renewed);
	output_file_deinit(&parts->renewed);
	parts->renewed = (struct output_file){ .fd = NO_FD };
	return keep;
}

static int begin_renewal(void *context)
{
	struct parts *parts = context;
	AUTO_DESTROY(error) *error = output_file_init_named(&parts->renewed, parts->file.path);
	if (error)
		end_renewal(parts, false);
	return parts->renewed.fd;
}

struct writer_plan parts_writer_plan(struct parts *parts)
{
	const struct record_options *options = parts->options;
	struct stat status;
	bool is_stream = !fstat(parts->file.fd, &status) &&
			 (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
	return (struct writer_plan){
		.fd = options->live_fd
			      ?: options->last_ns ? NO_FD
						  : parts->file.fd,
		.last_fd = options->last_ns ? parts->file.fd : NO_FD,
		.last_ns = options->last_ns,
		.switches = options->switch_output,
		.is_live = options->live_fd || (options->no_buffering && is_stream),
		/* Only a file of our own making can be replaced. */
		.swap = options->last_ns && parts->file.temporary
				? (struct file_swap){ parts, begin_renewal, end_renewal }
				: (struct file_swap){ 0 },
	};
}

static struct error *take_snapshot(struct parts *parts, struct transcriber *transcriber,
				   const struct summary *so_far)
{
	int scratch = parts->listener->scratch ? parts->listener->scratch() : NO_FD;
	if (scratch != NO_FD) {
		TRY(transcriber_rotate(transcriber, so_far, scratch));
		parts->listener->saved(NULL);
		return NULL;
	}
	if (is_piped(parts))
		return error_failure("with -o -, it has no name to go by");
	CLEANUP(output_file_deinit) struct output_file file = { .fd = NO_FD };
	TRY(open_numbered(parts, &file));
	TRY(transcriber_rotate(transcriber, so_far, file.fd));
	TRY(output_file_commit(&file));
	AUTO_FREE char *notice = xasprintf("wrote %s", file.name);
	if (parts->listener->notice)
		parts->listener->notice(notice);
	if (parts->listener->saved)
		parts->listener->saved(file.name);
	return NULL;
}

struct error *parts_rotate(struct parts *parts, struct transcriber *transcriber,
			   const struct summary *so_far)
{
	if (parts->options->last_ns) {
		AUTO_DESTROY(error) *error =
			error_prefix(take_snapshot(parts, transcriber, so_far), "no snapshot: ");
		if (error && parts->listener->notice)
			parts->listener->notice(error->message);
		return NULL;
	}
	CLEANUP(output_file_deinit) struct output_file next = { .fd = NO_FD };
	TRY(open_numbered(parts, &next));
	TRY(transcriber_rotate(transcriber, so_far, next.fd));
	struct output_file whole = parts->file;
	parts->file = next;
	next = whole;
	return output_file_commit(&parts->file);
}

char *parts_name(const struct parts *parts)
{
	if (parts->options->switch_output && parts->first_number < parts->number)
		return xasprintf("%s.%" PRIu64 " to %s", parts->stem, parts->first_number,
				 parts->file.name);
	return xstrdup(parts->file.name ?: "");
}
