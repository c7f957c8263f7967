#include "cli/messages.h"

#include "base/table.h"

void say(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_FREE char *line = xasprintf("leadsamp: %s", text);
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
