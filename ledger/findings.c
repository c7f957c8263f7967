#include "ledger/findings.h"

enum {
	/* More than anyone reads; it bounds the search for repeats. */
	FINDINGS_MAX = 256,
};

void findings_deinit(struct findings *findings)
{
	vector_deinit(&findings->list);
	arena_deinit(&findings->arena);
}

void findings_add(struct findings *findings, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);
	va_end(arguments);

	bool code_is_known = false;
	vector_for_each(known, &findings->list) {
		if (strcmp(known->code, code) != 0)
			continue;
		if (!strcmp(known->message, message))
			return;
		code_is_known = true;
	}
	if (findings->list.count >= (code_is_known ? FINDINGS_MAX / 2 : FINDINGS_MAX))
		return;
	vector_push(&findings->list, (struct finding){ arena_strdup(&findings->arena, code),
						       arena_strdup(&findings->arena, message) });
}

void findings_add_all(struct findings *findings, const struct findings *more)
{
	vector_for_each(finding, &more->list)
		findings_add(findings, finding->code, "%s", finding->message);
}

bool findings_have(const struct findings *findings, const char *code)
{
	vector_for_each(finding, &findings->list)
		if (!strcmp(finding->code, code))
			return true;
	return false;
}
