#include "library/call.h"

#include <string.h>

static bool fail_with(char **message, const char *text)
{
	if (message)
		*message = strdup(text);
	return false;
}

struct guarded_call {
	struct error *(*work)(void *context);
	void *context;
	struct error *error;
};

static void make_call(void *context)
{
	struct guarded_call *call = context;
	call->error = call->work(call->context);
}

bool perform(struct error *(*work)(void *context), void *context, char **message)
{
	struct guarded_call call = { work, context };
	/* A library must not end its caller's process when memory runs out. */
	if (!catch_out_of_memory(make_call, &call))
		return fail_with(message, "out of memory");
	AUTO_DESTROY(error) *error = call.error;
	return !error || fail_with(message, error->message);
}
