#include "report/remarks.h"

void remarks_deinit(struct remarks *remarks)
{
	vector_deinit(&remarks->list);
	map_deinit(&remarks->by_text);
}

void remarks_add(struct remarks *remarks, struct profile *profile, const struct findings *findings)
{
	vector_for_each(finding, &findings->list) {
		struct remark remark = {
			.code = profile_keep(profile, finding->code),
			.message = profile_keep(profile, finding->message),
			.first_source = (uint32_t)profile->sources.count - 1,
		};
		uint32_t index =
			*map_insert(&remarks->by_text, (uintptr_t)remark.code,
				    (uintptr_t)remark.message, (uint32_t)remarks->list.count);
		if (index == remarks->list.count)
			vector_push(&remarks->list, remark);
		remarks->list.items[index].sources++;
	}
}

void remarks_finish(const struct remarks *remarks, struct profile *profile)
{
	/* Short recordings may add up to enough, unless each has rows of its own. */
	bool enough = profile->samples >= ENOUGH_SAMPLES && !sort_has(&profile->sort, SORT_FILE) &&
		      profile->sources.count > 1;
	struct findings *findings = &profile->findings;
	vector_for_each(remark, &remarks->list) {
		const char *path = profile->sources.items[remark->first_source].path;
		if (enough && !strcmp(remark->code, "few-samples"))
			continue;
		if (profile->sources.count == 1)
			findings_add(findings, remark->code, "%s", remark->message);
		else if (remark->sources == 1)
			findings_add(findings, remark->code, "%s: %s", path, remark->message);
		else
			findings_add(findings, remark->code, "%s and %u more: %s", path,
				     remark->sources - 1, remark->message);
	}
}
