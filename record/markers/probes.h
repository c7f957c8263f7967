/* Markers that are probes in a program: of its header's stub, of a function, or static ones. */
#pragma once

#include "record/events/probe_registry.h"
#include "record/kernel/proc.h"
#include "record/markers/markers.h"

/* `attached` has the processes that run already; it is NULL for a command. */
struct error *markers_add_stub(struct markers *markers, struct probe_registry *registry,
			       const id_vector *attached) MUST_USE;

struct region_request {
	const char *text; /* FILE:FUNCTION or usdt:FILE:PROVIDER:BEGIN,END */
	string_vector fields; /* each --field after it */
	struct probe_registry *registry;
	struct description *description;
	struct findings *notes;
	const char *notice; /* for the user, afterwards; or NULL */
};

struct error *markers_add_probed(struct markers *markers, struct region_request *request) MUST_USE;
