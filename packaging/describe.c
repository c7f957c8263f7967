/* describe FOLDER: fills it with the manual pages, the completions and the generated references. */
#include "packaging/describe.h"

#include "base/terminal.h"
#include "cli/messages.h"

enum offer offer_for(const struct flag *flag)
{
	static const struct {
		const char *value;
		enum offer offer;
	} offers[] = {
		{ "FILE", OFFER_FILES },       { "DIR", OFFER_FOLDERS },
		{ "EVENTS", OFFER_EVENTS },    { "PID,...", OFFER_PIDS },
		{ "FIELD,...", OFFER_FIELDS }, { "'FIELD OP VALUE'", OFFER_FIELDS },
	};
	if (flag->kind == FLAG_CHOICE)
		return OFFER_CHOICES;
	for (size_t i = 0; i < ARRAY_SIZE(offers); i++)
		if (!strcmp(flag->value, offers[i].value))
			return offers[i].offer;
	return OFFER_NOTHING;
}

void output_escaped(struct output *output, const char *text, const char *special,
		    const char *escape)
{
	for (; *text; text++) {
		if (strchr(special, *text))
			output_string(output, escape);
		output_char(output, *text);
	}
}

static struct error *save(const char *name, void (*write)(struct output *))
{
	struct destination file;
	TRY(destination_open(&file, name, false));
	write(&file.output);
	return destination_close(&file);
}

static struct error *save_manual_page(const struct command *command)
{
	AUTO_FREE char *name =
		command ? xasprintf("leadsamp-%s.1", command->name) : xstrdup("leadsamp.1");
	struct destination file;
	TRY(destination_open(&file, name, false));
	write_manual_page(&file.output, command);
	return destination_close(&file);
}

static struct error *describe(const char *folder)
{
	if (!folder || chdir(folder))
		return error_usage("describe needs a folder that exists");
	for (const struct command *const *command = commands; *command; command++)
		TRY(save_manual_page(*command));
	TRY(save_manual_page(NULL));
	TRY(save("statuses.md", write_statuses_page));
	TRY(save("fields.md", write_fields_page));
	TRY(save("metric-sets.md", write_metric_sets_page));
	TRY(save("findings.md", write_findings_page));
	TRY(save("leadsamp.bash", write_bash_completion));
	return save("_leadsamp", write_zsh_completion);
}

int main(int argc, char **argv)
{
	AUTO_DESTROY(error) *error = describe(argc == 2 ? argv[1] : NULL);
	if (error)
		say("%s", error->message);
	return error != NULL;
}
