/* From an event's text to its attributes. The expected numbers are those of the kernel's ABI. */
#include "base/files.h"
#include "record/events/event_list.h"

#include <ftw.h>
#include <linux/hw_breakpoint.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include <cmocka.h>

#define AUTO_LIST CLEANUP(event_list_deinit) struct event_list

static char sysfs[] = "/tmp/leadsamp-sysfs-XXXXXX";

/* A hybrid CPU with an energy counter, as sysfs describes one. */
static const char *const sysfs_files[][2] = {
	{ "cpu_core/type", "4" },
	{ "cpu_core/cpus", "0-3" },
	{ "cpu_core/format/event", "config:0-7,32-35" },
	{ "cpu_core/format/umask", "config:8-15" },
	{ "cpu_core/format/edge", "config:18" },
	{ "cpu_core/format/ldlat", "config1:0-15" },
	{ "cpu_core/events/cpu-cycles", "event=0x3c" },
	{ "cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	{ "cpu_core/events/open-ended", "event=0x1,umask=?" },
	{ "cpu_atom/type", "10" },
	{ "cpu_atom/cpus", "4-7" },
	{ "cpu_atom/events/mem-loads", "config=0x5d0" },
	{ "power/type", "11" },
	{ "power/cpumask", "0" },
	{ "power/format/event", "config:0-7" },
	{ "power/events/energy-pkg", "event=0x02" },
	{ "power/events/energy-pkg.scale", "0.25" },
	{ "power/events/energy-pkg.unit", "Joules" },
};

static int write_sysfs(void **state)
{
	(void)state;
	assert_non_null(mkdtemp(sysfs));
	for (size_t i = 0; i < ARRAY_SIZE(sysfs_files); i++) {
		AUTO_FREE char *path =
			xasprintf("%s/bus/event_source/devices/%s", sysfs, sysfs_files[i][0]);
		for (char *slash = path + strlen(sysfs); (slash = strchr(slash + 1, '/'));) {
			AUTO_FREE char *folder = xstrndup(path, (size_t)(slash - path));
			mkdir(folder, 0700);
		}
		AUTO_CLOSE int fd = -1;
		assert_null(create_file(path, MODE_FOR_ALL, &fd));
		assert_true(write_all(fd, sysfs_files[i][1], strlen(sysfs_files[i][1])));
	}
	return setenv("SYSFS_PATH", sysfs, 1) || setenv("LIBPFM_FORCE_PMU", "skl", 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int remove_sysfs(void **state)
{
	(void)state;
	return nftw(sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const struct event_spec *parse(struct event_list *list, const char *text)
{
	AUTO_DESTROY(error) *error = event_list_parse(list, text);
	if (error)
		fail_msg("%s", error->message);
	return list->events.items;
}

static void expect(const char *text, const char *name, uint32_t type, uint64_t config)
{
	AUTO_LIST list = { 0 };
	const struct event_spec *event = parse(&list, text);
	assert_int_equal(list.events.count, 1);
	assert_string_equal(event->name, name);
	assert_int_equal(event->attr.type, type);
	assert_int_equal(event->attr.config, config);
}

static void expect_refusal(const char *text, const char *words)
{
	AUTO_LIST list = { 0 };
	AUTO_DESTROY(error) *error = event_list_parse(&list, text);
	if (!error || !strstr(error->message, words))
		fail_msg("%s: %s", text, error ? error->message : "it was accepted");
}

static void generic_cache_and_raw_names(void **state)
{
	(void)state;
	expect("CPU_Cycles", "cycles", 0, 0);
	expect(" branch-instructions\r\n", "branches", 0, 4);
	expect("branch-misses", "branch-misses", 0, 5);
	expect("idle-cycles-backend", "stalled-cycles-backend", 0, 8);
	expect("cs", "context-switches", 1, 3);
	expect("l1_dcache_load_misses", "L1-dcache-load-misses", 3, 0x10000);
	expect("l1i-miss", "L1-icache-load-misses", 3, 0x10001);
	expect("llc-stores", "LLC-stores", 3, 0x102);
	expect("dtlb-speculative-read-miss", "dTLB-prefetch-misses", 3, 0x10203);
	expect("branch-load-misses", "branch-load-misses", 3, 0x10005);
	expect("R1A8", "r1a8", 4, 0x1a8);
	expect("rffffffffffffffff", "rffffffffffffffff", 4, UINT64_MAX);
	expect_refusal("r1ffffffffffffffff", "no event has this name");
	expect_refusal("LLC-loads-", "did you mean 'LLC-loads'");
	expect_refusal("cpu-cycle", "did you mean 'cpu-cycles'");
}

static void sysfs_terms_fill_their_bits(void **state)
{
	(void)state;
	expect("CPU_CORE/Event = 0X3C, umask=2/", "cpu_core/event=0x3c,umask=2/", 4, 0x23c);
	expect("cpu_core/event=0x1c2,edge/u", "cpu_core/event=0x1c2,edge/u", 4, 0x1000400c2);
	expect("cpu_core/cycles/", "cpu_core/cpu-cycles/", 4, 0x3c);
	expect("cpu_core/umask=4,mem_loads/", "cpu_core/umask=4,mem-loads/", 4, 0x4cd);
	expect("cpu_core/open-ended,umask=3/", "cpu_core/open-ended,umask=3/", 4, 0x301);
	expect("cpu_atom/mem-loads,name='Loads'/", "Loads", 10, 0x5d0);
	expect_refusal("cpu_core/open-ended/", "needs a value");
	expect_refusal("cpu_core/umask=256/", "does not fit");
	expect_refusal("cpu_core/event=3c/", "needs a number");
	expect_refusal("cpu_core/event=-1/", "needs a number");
	expect_refusal("cpu_core/evnet=1/", "did you mean 'event'");
	expect_refusal("mem-loads", "write cpu_atom/mem-loads/ or cpu_core/mem-loads/");
}

static void sysfs_gives_units_and_places(void **state)
{
	(void)state;
	AUTO_LIST list = { 0 };
	const struct event_spec *events = parse(&list, "Energy_Pkg,cpu_core/mem-loads/,gpu/x=1/");
	assert_string_equal(events[0].unit, "Joules");
	assert_true(events[0].scale == 0.25 && events[0].per_package);
	assert_int_equal(events[1].attr.config1, 3);
	assert_string_equal(events[1].cpus, "0-3");
	assert_non_null(strstr(events[2].unavailable, "no PMU called gpu"));
}

#ifdef __x86_64__
static void native_names(void **state)
{
	(void)state;
	expect("mem-load-retired:l1-miss", "MEM_LOAD_RETIRED:L1_MISS", 4, 0x8d1);
	expect("MEM_LOAD_RETIRED.L1_MISS:u", "MEM_LOAD_RETIRED.L1_MISS:u", 4, 0x8d1);
	expect("skl::br_misp_retired:conditional", "skl::BR_MISP_RETIRED:CONDITIONAL", 4, 0x1c5);
	expect_refusal("MEM_LOAD_RETIRED:L1_MIS", "did you mean 'MEM_LOAD_RETIRED:L1_MISS'");
}
#endif

static void breakpoints(void **state)
{
	(void)state;
	AUTO_LIST list = { 0 };
	const struct event_spec *events = parse(&list, "MEM:0X4040A0/8:W:u/period=5/,mem:4096");
	assert_string_equal(events[0].name, "mem:0x4040a0/8:w:u");
	assert_int_equal(events[0].attr.bp_addr, 0x4040a0);
	assert_int_equal(events[0].attr.bp_len, 8);
	assert_int_equal(events[0].attr.bp_type, HW_BREAKPOINT_W);
	assert_int_equal(events[0].attr.sample_period, 5);
	assert_int_equal(events[1].attr.bp_addr, 4096);
	assert_int_equal(events[1].attr.bp_type, HW_BREAKPOINT_RW);
	expect_refusal("mem:0000000000404040", "with 0x");
	expect_refusal("mem:-8", "write a breakpoint as");
	expect_refusal("mem:0x10000000000000000", "write a breakpoint as");
	expect_refusal("mem:0x1000/3", "1, 2, 4 or 8");
	expect_refusal("mem:0x1000:wx", "either");
}

static void modifiers(void **state)
{
	(void)state;
	AUTO_LIST list = { 0 };
	const struct event_spec *events = parse(&list, "{cycles:PP,cs}:U, cycles : k, cycles:ku");
	assert_string_equal(events[0].name, "cycles:upp");
	assert_int_equal(events[0].attr.precise_ip, 2);
	assert_true(events[1].attr.exclude_kernel && !events[1].attr.exclude_user);
	assert_true(!events[2].attr.exclude_kernel && events[2].attr.exclude_user);
	assert_true(!events[3].attr.exclude_kernel && !events[3].attr.exclude_user);
}

static void only_the_leader_samples_under_s(void **state)
{
	(void)state;
	static const char *const forms[] = { "{cycles,cs}:S", " { cycles , cs } : s\r\n",
					     "{cycles:s,cs}", "{cycles,cs:S}" };
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		AUTO_LIST list = { 0 };
		const struct event_spec *events = parse(&list, forms[i]);
		assert_string_equal(events[0].name, "cycles");
		assert_true(events[0].samples && !events[1].samples);
		assert_int_equal(event_list_group_end(&list, 0), 2);
	}
}

static void any_kind_of_name_goes_inside_a_pmu(void **state)
{
	(void)state;
	AUTO_LIST list = { 0 };
	const struct event_spec *events =
		parse(&list, "cpu_atom/l1d-load-miss/,cpu_atom/R1A8/,cpu_core/edge,r1a8/u");
	assert_string_equal(events[0].name, "cpu_atom/L1-dcache-load-misses/");
	assert_int_equal(events[0].attr.type, PERF_TYPE_HW_CACHE);
	assert_int_equal(events[0].attr.config, UINT64_C(10) << 32 | 0x10000);
	assert_string_equal(events[0].cpus, "4-7");
	assert_true(events[1].attr.type == 10 && events[1].attr.config == 0x1a8);
	assert_true(events[2].attr.type == 4 && events[2].attr.config == (1 << 18 | 0x1a8));
#ifdef __x86_64__
	events = parse(&list, "cpu_core/mem_load_retired.l1_miss/");
	assert_true(events[3].attr.type == 4 && (events[3].attr.config & 0xffff) == 0x8d1);
#endif
	/* A code of the other kind of core would count something else. */
	const char *refused[] = { "cpu_atom/mem_load_retired.l1_miss/", "cpu_core/LLC-loads,edge/",
				  "cpu_core/page-faults/", "power/cycles/" };
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		AUTO_DESTROY(error) *error = event_list_parse(&list, refused[i]);
		assert_non_null(error);
	}
}

static void expect_periods(const char *text, const char *count, const char *frequency,
			   const uint64_t periods[static 3])
{
	AUTO_LIST list = { 0 };
	const struct event_spec *events = parse(&list, text);
	assert_null(event_list_set_periods(&list, count, frequency));
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(events[i].attr.sample_period, periods[i]);
}

static void sparing_periods(void **state)
{
	(void)state;
	AUTO_LIST list = { .samples_sparingly = true };
	const struct event_spec *events = parse(&list, "{task-clock,cycles,cs}");
	assert_null(event_list_set_periods(&list, NULL, NULL));
	assert_int_equal(events[0].attr.sample_period, 2977441);
	assert_in_range(events[1].attr.sample_period, 5673800, 5673900);
	assert_int_equal(events[2].attr.sample_freq, 1000);
	assert_false(events[0].period_lengthened || events[1].period_lengthened);
}

static void periods(void **state)
{
	(void)state;
	enum {
		CYCLES = 2190607,
		OTHERS = 5476511
	};
	expect_periods("cpu-clock,cycles,cs", NULL, NULL, (uint64_t[]){ 1086703, CYCLES, 3000 });
	expect_periods("branches,branch-misses,LLC-load-misses", NULL, NULL,
		       (uint64_t[]){ 1369133, 68473, 136943 });
	expect_periods("{cycles,instructions},cs", "3M", NULL,
		       (uint64_t[]){ 3000000, OTHERS, 3000000 });
	expect_periods("r400,cycles/name=misses/,cpu_core/event=0x3c,name=misses/", NULL, NULL,
		       (uint64_t[]){ OTHERS, CYCLES, OTHERS });
	expect_periods("{cycles,cs}:S,cs/Period = 1k/", "2e6", NULL,
		       (uint64_t[]){ 2000000, 0, 1000 });
	expect_periods("task-clock,cycles,cpu-clock/period=0.5ms/", NULL, " 0.1 kHz\r",
		       (uint64_t[]){ 10000000, 100, 500000 });
}

int main(void)
{
	/* The names that resolve must not depend on this machine. */
	setenv("PERF_CPUID", "unknown", 1);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generic_cache_and_raw_names),
		cmocka_unit_test(sysfs_terms_fill_their_bits),
		cmocka_unit_test(sysfs_gives_units_and_places),
#ifdef __x86_64__
		cmocka_unit_test(native_names),
#endif
		cmocka_unit_test(breakpoints),
		cmocka_unit_test(modifiers),
		cmocka_unit_test(only_the_leader_samples_under_s),
		cmocka_unit_test(any_kind_of_name_goes_inside_a_pmu),
		cmocka_unit_test(periods),
		cmocka_unit_test(sparing_periods),
	};
	return cmocka_run_group_tests(tests, write_sysfs, remove_sysfs);
}
