/* docs/reference/findings.md */
#include "ledger/account/finding_kinds.h"
#include "packaging/describe.h"

static void write_row(struct output *output, const struct finding_traits *traits)
{
	const char *command = traits->suggestion == SUGGEST_NOTHING	 ? ""
			      : traits->suggestion < SUGGEST_LIST_EVENTS ? "cures it"
									 : "shows more";
	output_printf(output, *traits->code ? "| `%s`" : "| any other%s", traits->code);
	output_printf(output, " | %s | %s |", traits->meaning, traits->remedy);
	if (traits->severity != SEVERITY_COMPARISON)
		output_printf(output, " %s |", command);
	output_char(output, '\n');
}

void write_findings_page(struct output *output)
{
	static const char *const headings[] = {
		[SEVERITY_PARTIAL] = "Only part of the file can be read\n\nReaders exit with 3.",
		[SEVERITY_MISSING] = "Something is missing\n\n"
				     "Some of what happened is in no count, or in no sample.",
		[SEVERITY_LIMIT] =
			"Limits\n\nThe totals are whole, but say less than they seem to.",
		[SEVERITY_COMPARISON] = "Runs that compare badly\n\n"
					"`compare` gives these, and those of its recordings.",
	};
	output_string(output,
		      "<!-- `make docs` writes this page from ledger/account/finding_kinds.c. -->\n"
		      "# Findings\n\n"
		      "A finding says what makes a result less than it seems. Its code never "
		      "changes, and its message gives the cause and the next step.\n"
		      "For many, `leadsamp check` adds a command to try. It calls a recording "
		      "sound only if it has no finding.\n");
	for (int severity = SEVERITY_PARTIAL; severity >= SEVERITY_COMPARISON; severity--) {
		output_printf(output, "\n## %s\n\n| code | when | what helps |%s\n",
			      headings[severity],
			      severity == SEVERITY_COMPARISON
				      ? "\n|---|---|---|"
				      : " `check`'s command |\n|---|---|---|---|");
		/* The unknown kind comes last. */
		for (int kind = 1; kind <= FINDING_KINDS; kind++)
			if ((int)finding_kinds[kind % FINDING_KINDS].severity == severity)
				write_row(output, &finding_kinds[kind % FINDING_KINDS]);
	}
}
