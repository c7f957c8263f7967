#include "base/data_writer.h"
#include "base/table.h"
#include "base/units.h"
#include "report/machine/machine.h"

enum {
	/* Wherever it is printed, it is to be pasted. */
	PASTED_COLUMNS = 100,
	DETAIL_INDENT = 34,
};

static const char *const verdict_names[] = {
	[TRIAL_TRUE] = "true",	 [TRIAL_NOT_TRIED] = "not tried", [TRIAL_MARKED] = "marked",
	[TRIAL_FALSE] = "false", [TRIAL_FAILED] = "failed",
};

static void print_wrapped(struct destination *destination, const char *text, size_t indent)
{
	size_t columns = destination->columns;
	output_paragraph(&destination->output, text,
			 columns && columns < PASTED_COLUMNS ? columns : PASTED_COLUMNS, indent);
}

static void print_row(struct destination *destination, const char *name, const char *answer,
		      const char *detail)
{
	AUTO_FREE char *line = detail ? xasprintf("  %-20s %-10s %s", name, answer, detail)
				      : xasprintf("  %-20s %s", name, answer);
	print_wrapped(destination, line, DETAIL_INDENT);
}

static char *describe_trial(const struct trial_result *trial)
{
	if (!trial->known)
		return xstrdup(trial->detail);
	return xasprintf("%s for a known %s%s%s", format_count(trial->counted).text,
			 format_count(trial->known).text, trial->detail ? "; " : "",
			 trial->detail ?: "");
}

static char *describe_outcome(const struct machine_check *check)
{
	size_t failures = machine_check_failures(check);
	size_t passes = machine_check_count(check, TRIAL_TRUE);
	size_t tried = check->trials.count - machine_check_count(check, TRIAL_NOT_TRIED);
	if (failures)
		return xasprintf(
			"Failed: %zu of %zu trials gave false counts or none. Do not trust "
			"such recordings here, and put this text into a bug report.",
			failures, tried);
	if (!passes)
		return xstrdup("Not tested: no trial gave whole counts. The remedies are above.");
	return xasprintf("Passed: the counts were true in %zu of %zu trials%s.%s", passes, tried,
			 passes < tried ? ", and marked as short in the rest" : "",
			 check->abilities[CAN_SAMPLE_HARDWARE].present
				 ? ""
				 : " No hardware event was tried.");
}

void print_machine_text(const struct machine_check *check, struct destination *destination)
{
	struct output *output = &destination->output;
	output_string(output, "This machine\n");
	vector_for_each(fact, &check->facts) {
		AUTO_FREE char *line =
			xasprintf("  %-31s %s", fact->name, fact->value ?: "unknown");
		print_wrapped(destination, line, DETAIL_INDENT);
	}
	output_string(output, "\nWhat it can do for this user\n");
	for (const struct ability *it = check->abilities; it < check->abilities + ABILITIES; it++)
		print_row(destination, it->name, it->present ? "yes" : "no", it->detail);
	output_string(output, "\nRecordings of work whose counts are known\n");
	vector_for_each(trial, &check->trials) {
		AUTO_FREE char *detail = describe_trial(trial);
		print_row(destination, trial->name, verdict_names[trial->verdict], detail);
	}
	output_char(output, '\n');
	AUTO_FREE char *outcome = describe_outcome(check);
	print_wrapped(destination, outcome, 0);
}

static void write_trial(struct data_writer *writer, const struct trial_result *trial)
{
	open_object(writer, NULL);
	write_text(writer, "name", trial->name);
	write_text(writer, "events", trial->events);
	write_text(writer, "verdict", verdict_names[trial->verdict]);
	write_value(writer, "known", trial->known ? NUMBER_VALUE(trial->known) : NULL_VALUE);
	write_value(writer, "counted", trial->known ? NUMBER_VALUE(trial->counted) : NULL_VALUE);
	write_text(writer, "detail", trial->detail);
	close_object(writer);
}

void print_machine_json(const struct machine_check *check, struct output *output)
{
	struct data_writer writer = data_writer_to(output, DATA_JSON);
	open_object(&writer, NULL);
	open_object(&writer, "machine");
	vector_for_each(fact, &check->facts)
		write_text(&writer, fact->name, fact->value);
	close_object(&writer);
	open_list(&writer, "abilities");
	for (const struct ability *it = check->abilities; it < check->abilities + ABILITIES; it++) {
		open_object(&writer, NULL);
		write_text(&writer, "name", it->name);
		write_flag(&writer, "present", it->present);
		write_text(&writer, "detail", it->detail);
		close_object(&writer);
	}
	close_list(&writer);
	open_list(&writer, "trials");
	vector_for_each(trial, &check->trials)
		write_trial(&writer, trial);
	close_list(&writer);
	close_object(&writer);
}
