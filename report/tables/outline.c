#include "report/tables/outline.h"

/* How an entry hangs in the tree. */
struct joint {
	size_t caller;
	size_t callees, last_callee;
	const char *below; /* the lines that pass its callees */
};

typedef VECTOR(struct joint) joint_vector;

static bool is_shown(const struct profile *profile, const struct profile_row *row,
		     const struct amount *whole)
{
	/* A limit that was asked for has been applied. */
	if (row->key->kind != READOUT_SAMPLE || profile->view.least_share > 0 ||
	    (profile->view.root && !row->depth))
		return true;
	for (size_t event = 0; event < profile->events.count; event++) {
		uint64_t count = row->inclusive[event].count;
		if (count && count >= whole[event].count / OUTLINE_SHARE_DIVISOR)
			return true;
	}
	return false;
}

static void choose_rows(const struct profile *profile, struct lineup *lineup, joint_vector *joints)
{
	AUTO_VECTOR VECTOR(size_t) path = { 0 }; /* the total, then the callers that are shown */
	vector_push(&path, 0);
	profile_for_each_row(row, profile)
	{
		if (row->depth >= path.count)
			continue;
		path.count = row->depth + 1;
		size_t caller = *vector_last(&path);
		/* The callers of a small function matter as much as those of a large one. */
		const struct profile_row *top = profile->view.root && row->depth
							? lineup->entries.items[path.items[1]].row
							: &profile->total;
		if (!is_shown(profile, row, top->inclusive)) {
			lineup->entries.items[caller].hidden +=
				row->inclusive[profile->main_event].count;
			lineup->hides = true;
			continue;
		}
		joints->items[caller].callees++;
		joints->items[caller].last_callee = joints->count;
		vector_push(&path, joints->count);
		vector_push(joints, (struct joint){ caller });
		vector_push(&lineup->entries,
			    (struct entry){ memcpy(arena_alloc(&lineup->arena, sizeof(*row)), row,
						   sizeof(*row)) });
	}
}

/* Only a fork moves names to the right, or a deep stack would leave the screen. */
void line_up_tree(const struct profile *profile, struct lineup *lineup)
{
	AUTO_VECTOR joint_vector joints = { 0 };
	vector_push(&joints, (struct joint){ .below = "" });
	choose_rows(profile, lineup, &joints);
	for (size_t i = 1; i < joints.count; i++) {
		struct joint *joint = &joints.items[i];
		const struct joint *caller = &joints.items[joint->caller];
		struct entry *entry = &lineup->entries.items[i];
		entry->text = joint->below = caller->below;
		if (caller->callees == 1)
			continue;
		bool is_last = caller->last_callee == i;
		entry->text =
			arena_printf(&lineup->arena, "%s%s", caller->below, is_last ? "`-" : "|-");
		joint->below =
			arena_printf(&lineup->arena, "%s%s", caller->below, is_last ? "  " : "| ");
	}
}
