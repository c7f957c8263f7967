/* read_all FLAGS FILE: prints everything that libleadsamp says of a file, with tabs between. */
#include <inttypes.h>
#include <leadsamp.h>
#include <stdio.h>
#include <stdlib.h>

static int fail(char *message)
{
	fprintf(stderr, "%s\n", message ? message : "no message");
	free(message);
	return 1;
}

static void print_readout(const struct leadsamp_readout *readout, size_t events)
{
	printf("readout\t%d\t%s\t%" PRIu64 "\t%d\t%d\t%d\t%s\t%zu\t%" PRIu64 "\t", readout->kind,
	       readout->cause ? readout->cause : "None", readout->time_ns, readout->cpu,
	       readout->pid, readout->tid, readout->comm ? readout->comm : "None", readout->event,
	       readout->weight);
	for (size_t i = 0; i < events; i++)
		printf("%" PRIu64 " ", readout->counts[i]);
	if (readout->frame_count)
		printf("\t%#" PRIx64 "\t%s", readout->frames[0]->ip, readout->frames[0]->object);
	for (size_t i = 0; i < readout->frame_count; i++)
		printf("\t%s", readout->frames[i]->symbol);
	putchar('\n');
}

static void print_values(struct leadsamp_recording *recording)
{
	const struct leadsamp_field *field;
	fputs("values", stdout);
	for (size_t i = 0; (field = leadsamp_get_field(recording, i)); i++) {
		const struct leadsamp_value *value = leadsamp_get_value(recording, i);
		if (value && value->text)
			printf("\t%s %s=%s", field->type, field->name, value->text);
		else if (value)
			printf("\t%s %s=%" PRId64, field->type, field->name, value->number);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	char *error;
	struct leadsamp_recording *recording =
		leadsamp_open(argv[argc - 1], (unsigned)strtoul(argv[1], NULL, 0), &error);
	if (!recording)
		return fail(error);
	const struct leadsamp_event *event;
	size_t events = 0;
	for (; (event = leadsamp_get_event(recording, events)); events++)
		printf("event\t%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64
		       "\n",
		       event->name, event->unit, event->samples, event->total, event->sampled,
		       event->gap, event->tail);
	const struct leadsamp_finding *finding;
	for (size_t i = 0; (finding = leadsamp_get_finding(recording, i)); i++)
		printf("finding\t%s\t%s\n", finding->code, finding->message);
	const struct leadsamp_readout *readout;
	int more;
	while ((more = leadsamp_next(recording, &readout, &error)) > 0) {
		print_readout(readout, events);
		print_values(recording);
	}
	leadsamp_close(recording);
	return more ? fail(error) : 0;
}
