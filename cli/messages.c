#include "cli/messages.h"

#include "base/arithmetic.h"
#include "base/table.h"
#include "query/relevance.h"

#define PREFIX "leadsamp: "

void say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_FREE char *line = xasprintf(PREFIX "%s", text);
	CLEANUP(output_deinit) struct output output;
	output_init(&output, STDERR_FILENO, "standard error");
	output_paragraph(&output, line, 0, 0);
	/* There is nowhere left to report a failure. */
	error_destroy(output_flush(&output));
}

void say_notice(const char *text)
{
	say("%s", text);
}

void say_findings(const struct findings *findings)
{
	vector_for_each(finding, &findings->list)
		say("%s: %s", finding->code, finding->message);
}

static void open_standard_error(struct destination *destination)
{
	*destination = (struct destination){ 0 };
	output_init(&destination->output, STDERR_FILENO, "standard error");
	destination_inspect(destination);
}

size_t message_columns(void)
{
	struct destination destination;
	open_standard_error(&destination);
	output_deinit(&destination.output);
	return destination.columns ? subtract_or_zero(destination.columns, strlen(PREFIX))
				   : SIZE_MAX;
}

void say_next(const char *command)
{
	struct destination destination;
	open_standard_error(&destination);
	print_ending(&destination, "", command);
	error_destroy(destination_close(&destination));
}

void say_findings_briefly(const struct findings *findings)
{
	bool may_advise = true,
	     is_brief = message_columns() != SIZE_MAX && findings->list.count > 1;
	vector_for_each(finding, &findings->list) {
		AUTO_FREE char *line = finding_line(finding, is_brief, &may_advise);
		say_notice(line);
	}
}
