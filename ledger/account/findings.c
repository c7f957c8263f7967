#include "ledger/account/findings.h"

#include "base/data_writer.h"

enum {
	/* More than anyone reads; it bounds the search for repeats. */
	FINDINGS_MAX = 256,
};

void findings_deinit(struct findings *findings)
{
	vector_deinit(&findings->list);
	arena_deinit(&findings->arena);
}

PRINTF_LIKE(3, 0)
static void add(struct findings *findings, const char *code, const char *format, va_list arguments)
{
	AUTO_FREE char *message = xvasprintf(format, arguments);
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
	vector_push(&findings->list,
		    (struct finding){ finding_kind_of(code), arena_strdup(&findings->arena, code),
				      arena_strdup(&findings->arena, message) });
}

void findings_add(struct findings *findings, enum finding_kind kind, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	add(findings, finding_kinds[kind].code, format, arguments);
	va_end(arguments);
}

void findings_add_coded(struct findings *findings, const char *code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	add(findings, code, format, arguments);
	va_end(arguments);
}

void findings_add_all(struct findings *findings, const struct findings *more)
{
	vector_for_each(finding, &more->list)
		findings_add_coded(findings, finding->code, "%s", finding->message);
}

void findings_drop(struct findings *findings, enum finding_kind kind)
{
	size_t kept = 0;
	vector_for_each(finding, &findings->list)
		if (finding->kind != kind)
			findings->list.items[kept++] = *finding;
	findings->list.count = kept;
}

void findings_drop_those_of_samples(struct findings *findings)
{
	static const enum finding_kind of_samples[] = {
		FINDING_FEW_SAMPLES,   FINDING_NO_SYMBOLS, FINDING_REUSED_CODE,
		FINDING_INTERPRETED,   FINDING_CUT_STACKS, FINDING_BLENDED,
		FINDING_COARSE_MEMBER, FINDING_SLOW_TIMER, FINDING_SAMPLING_STOPPED,
		FINDING_SHIFTED,
	};
	for (size_t i = 0; i < ARRAY_SIZE(of_samples); i++)
		findings_drop(findings, of_samples[i]);
}

bool findings_have(const struct findings *findings, enum finding_kind kind)
{
	vector_for_each(finding, &findings->list)
		if (finding->kind == kind)
			return true;
	return false;
}

void write_findings(struct data_writer *writer, const struct findings *findings)
{
	open_list(writer, "findings");
	vector_for_each(finding, &findings->list) {
		open_object(writer, NULL);
		write_text(writer, "code", finding->code);
		write_text(writer, "message", finding->message);
		close_object(writer);
	}
	close_list(writer);
}
