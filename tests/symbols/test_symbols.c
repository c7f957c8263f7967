/* What whole commands cannot reach at will: modules, lost records, damaged files, odd names. */
#include "base/clock.h"
#include "base/files.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_functions.h"
#include "symbols/kallsyms.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/stat.h>

#include <cmocka.h>

enum {
	NO_SUCH_PID = INT32_MAX - 10,
	PAGE = 4096,
};

struct scratch {
	int fd;
	char path[40];
};

static struct scratch scratch_holding(const void *bytes, size_t size)
{
	struct scratch scratch;
	assert_null(open_scratch_file(&scratch.fd));
	assert_true(write_all(scratch.fd, bytes, size));
	snprintf(scratch.path, sizeof(scratch.path), "/proc/self/fd/%d", scratch.fd);
	return scratch;
}

static void assert_demangled(const char *mangled, const char *expected)
{
	AUTO_FREE char *plain = demangle(mangled);
	assert_string_equal(plain ?: "(as it was)", expected);
}

static void test_demangling(void **state)
{
	(void)state;
	assert_demangled("_ZN2ns5Table4findEPKc", "ns::Table::find(char const*)");
	assert_demangled("_Z3maxIiET_S0_S0_", "max<int>(int, int)");
	assert_demangled("_Z4workv.cold", "work() [clone .cold]");
	assert_demangled("_Znwm@plt", "operator new(unsigned long)@plt");
	assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
	assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE.llvm.12", "core::fmt::write");
	assert_demangled("_RNvNtCs1234_7mycrate6parser5parse", "mycrate::parser::parse");
	assert_demangled("_ZN3app13gr$uf6$$udf$e17h0123456789abcdefE", "app::größe");
	assert_demangled("_Z7größev", "größe()");
	assert_demangled("_Zero", "(as it was)");
	assert_demangled("_Read", "(as it was)");
	assert_demangled("i", "(as it was)");
}

static void test_a_name_that_doubles_with_each_level_stays_mangled(void **state)
{
	(void)state;
	char name[600] = "_Z1f1pIiiE";
	for (int level = 0; level < 36; level++) {
		char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[level];
		size_t length = strlen(name);
		snprintf(name + length, sizeof(name) - length, "S_IS%c_S%c_E", last, last);
		if (level == 0)
			assert_demangled(name, "f(p<int, int>, p<p<int, int>, p<int, int> >)");
	}
	assert_demangled(name, "(as it was)");
}

static const char *name_in(const struct function_table *table, uint64_t offset)
{
	const struct function *function = function_table_find(table, offset);
	return !function ? "(none)" : function->name ?: "(unnamed)";
}

static void test_claims_that_nest_and_repeat(void **state)
{
	(void)state;
	const struct claim given[] = {
		{ 100, "__libc_outer", 100 },
		{ 100, "outer", 100 },
		{ 100, "old", 100, .binding = BINDING_OLD_VERSION },
		{ 100, "weak", 100, .binding = BINDING_WEAK },
		{ 100, NULL, 100, EVIDENCE_UNWIND },
		{ 120, "inner", 10 },
		{ 150, "loop", 1000, EVIDENCE_LABEL },
		{ 300, "assembly", 1000, EVIDENCE_LABEL },
		{ 400, NULL, 50, EVIDENCE_UNWIND },
	};
	AUTO_VECTOR claim_vector claims = { 0 };
	vector_append(&claims, given, ARRAY_SIZE(given));
	CLEANUP(function_table_deinit) struct function_table table = { 0 };
	function_table_settle(&table, &claims);
	assert_int_equal(table.functions.count, 5);
	assert_string_equal(name_in(&table, 99), "(none)");
	assert_string_equal(name_in(&table, 100), "outer");
	assert_string_equal(name_in(&table, 129), "inner");
	assert_string_equal(name_in(&table, 130), "outer");
	assert_string_equal(name_in(&table, 199), "outer");
	assert_string_equal(name_in(&table, 200), "(none)");
	assert_string_equal(name_in(&table, 399), "assembly");
	assert_string_equal(name_in(&table, 400), "(unnamed)");
	assert_string_equal(name_in(&table, 450), "(none)");
}

static void assert_kernel_name(const char *listing, uint64_t address, const char *path,
			       const char *name)
{
	const char *loaded = "xfs 40960 1 - Live 0xffffffffc0010000\n"
			     "kvm 8192 2 kvm_amd, Live 0xffffffffc0000000 (OE)\n";
	struct scratch modules = scratch_holding(loaded, strlen(loaded));
	struct scratch file = scratch_holding(listing, strlen(listing));
	CLEANUP(objects_deinit) struct objects objects = { 0 };
	struct kallsyms *kallsyms = kallsyms_create(file.path, modules.path, &objects);
	uint32_t id = kallsyms_object_at(kallsyms, address);
	kallsyms_read_past(kallsyms, address - 0x100);
	kallsyms_read_past(kallsyms, address);
	const struct object *object = objects_get(&objects, id);
	assert_string_equal(object->shown.path, path);
	assert_string_equal(object->shown.problem ? "(hidden)" : name_in(&object->table, address),
			    name);
	kallsyms_destroy(kallsyms);
	close(modules.fd);
	close(file.fd);
}

static void test_the_kernel_and_its_modules(void **state)
{
	(void)state;
	const char *listing = "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup\n"
			      "ffffffff810000f0 T __pfx_schedule\n"
			      "ffffffff81000100 T schedule\n"
			      "ffffffff81003000 T _etext\n"
			      "ffffffff82000000 D jiffies\n"
			      "ffffffffc0010200 t xfs_write\t[xfs]\n"
			      "ffffffffc0010000 t xfs_read\t[xfs]\n"
			      "ffffffffc0018000 d xfs_table\t[xfs]\n"
			      "ffffffffc0000000 T kvm_run\t[kvm]\n"
			      "ffffffffc0020000 t bpf_prog_12ab_filter\t[bpf]\n";
	assert_kernel_name(listing, 0xffffffff81000000, "[kernel]", "startup");
	assert_kernel_name(listing, 0xffffffff81002fff, "[kernel]", "schedule");
	assert_kernel_name(listing, 0xffffffff81003000, "[kernel]", "(none)");
	assert_kernel_name(listing, 0xffffffffc0000010, "[kvm]", "kvm_run");
	assert_kernel_name(listing, 0xffffffffc00101ff, "[xfs]", "xfs_read");
	assert_kernel_name(listing, 0xffffffffc0010200, "[xfs]", "xfs_write");
	/* Where a module could be loaded later. */
	assert_kernel_name(listing, 0xffffffffc0008000, "[kernel]", "(none)");
	assert_kernel_name("0000000000000000 T schedule\n", 0xffffffff81000100, "[kernel]",
			   "(hidden)");
}

static void rewrite(const struct scratch *scratch, const char *text)
{
	assert_int_equal(ftruncate(scratch->fd, 0), 0);
	assert_int_equal(pwrite(scratch->fd, text, strlen(text), 0), strlen(text));
}

static void test_modules_that_come_and_go(void **state)
{
	(void)state;
	static const struct {
		const char *loaded, *listing, *path, *name;
	} moments[] = {
		{ "", "", "[kernel]", "(none)" },
		{ "xfs 8192 0 - Live 0xffffffffc0010000\n", "ffffffffc0010000 t xfs_read\t[xfs]\n",
		  "[xfs]", "xfs_read" },
		{ "kvm 8192 0 - Live 0xffffffffc0010000\n", "ffffffffc0010000 t kvm_run\t[kvm]\n",
		  "[kvm]", "kvm_run" },
		{ "", "", "[kernel]", "(none)" },
	};
	const char *kernel = "ffffffff81000100 T schedule\nffffffff81003000 T _etext\n";
	struct scratch modules = scratch_holding("", 0);
	struct scratch file = scratch_holding(kernel, strlen(kernel));
	CLEANUP(objects_deinit) struct objects objects = { 0 };
	AUTO_DESTROY(kallsyms) *kallsyms = kallsyms_create(file.path, modules.path, &objects);
	uint32_t ids[ARRAY_SIZE(moments)];
	for (size_t i = 0; i < ARRAY_SIZE(moments); i++) {
		AUTO_FREE char *listing = xasprintf("%s%s", kernel, moments[i].listing);
		rewrite(&file, listing);
		rewrite(&modules, moments[i].loaded);
		kallsyms_follow_modules(kallsyms, i * UINT64_C(1000000000));
		ids[i] = kallsyms_object_at(kallsyms, 0xffffffffc0010010);
		kallsyms_read_past(kallsyms, 0xffffffffc0010010);
	}
	for (size_t i = 0; i < ARRAY_SIZE(moments); i++) {
		const struct object *object = objects_get(&objects, ids[i]);
		assert_string_equal(object->shown.path, moments[i].path);
		assert_string_equal(name_in(&object->table, 0xffffffffc0010010), moments[i].name);
	}
	assert_int_equal(objects_get(&objects, ids[0])->table.functions.count, 1);
	close(modules.fd);
	close(file.fd);
}

static const char *name_at(struct namer *namer, int32_t pid, uint64_t address)
{
	return namer_function(namer, namer_locate_user(namer, pid, address)).name ?: "(none)";
}

static void map_this_program_as(struct namer *namer, int32_t pid)
{
	CLEANUP(arena_deinit) struct arena paths = { 0 };
	AUTO_VECTOR mapping_vector mappings = { 0 };
	read_process_mappings(getpid(), &paths, &mappings);
	vector_for_each(mapping, &mappings) {
		mapping->pid = pid;
		namer_map(namer, mapping);
	}
}

static void test_a_fork_copies_the_maps_and_an_exec_drops_them(void **state)
{
	(void)state;
	struct namer *namer = namer_create();
	int32_t parent = NO_SUCH_PID, child = parent + 1;
	map_this_program_as(namer, parent);
	namer_fork(namer, child, parent);
	namer_exec(namer, parent);
	assert_string_equal(name_at(namer, parent, (uintptr_t)demangle), "(none)");
	assert_string_equal(name_at(namer, child, (uintptr_t)demangle), "demangle");

	struct mapping cover = { child, monotonic_ns(), (uintptr_t)namer_map, 1, .path = "//anon" };
	namer_map(namer, &cover);
	assert_string_equal(name_at(namer, child, cover.start), "(none)");
	assert_string_equal(name_at(namer, child, cover.start + 1), "namer_map");
	namer_destroy(namer);
}

static void test_a_stamp_changes_only_when_code_moves(void **state)
{
	(void)state;
	struct namer *namer = namer_create();
	struct mapping code = { NO_SUCH_PID, monotonic_ns(), 1 << 20, 4096, .path = "//anon" };
	uint64_t stamp = namer_stamp(namer, code.pid);
	namer_map(namer, &code);
	namer_map(namer, &code);
	namer_exec(namer, code.pid - 1);
	namer_fork(namer, code.pid, code.pid);
	assert_int_equal(namer_stamp(namer, code.pid), stamp);
	assert_int_not_equal(namer_stamp(namer, code.pid - 1), stamp);

	code.path = "/no/such/file";
	for (int change = 0; change < 4; change++, stamp = namer_stamp(namer, code.pid)) {
		if (change == 0)
			namer_map(namer, &code);
		else if (change == 1)
			namer_exec(namer, code.pid);
		else if (change == 2)
			namer_fork(namer, code.pid, code.pid - 1);
		else
			namer_records_lost(namer, monotonic_ns());
		assert_int_not_equal(namer_stamp(namer, code.pid), stamp);
	}
	namer_destroy(namer);
}

static void test_after_a_loss_only_maps_that_are_confirmed_give_names(void **state)
{
	(void)state;
	struct namer *namer = namer_create();
	map_this_program_as(namer, getpid());
	map_this_program_as(namer, NO_SUCH_PID);
	namer_records_lost(namer, monotonic_ns());
	assert_string_equal(name_at(namer, NO_SUCH_PID, (uintptr_t)demangle), "(none)");
	assert_string_equal(name_at(namer, getpid(), (uintptr_t)demangle), "demangle");
	namer_destroy(namer);
}

static void test_a_fifo_in_place_of_a_program_is_not_waited_for(void **state)
{
	(void)state;
	char folder[] = "/tmp/leadsamp-test.XXXXXX";
	assert_non_null(mkdtemp(folder));
	AUTO_FREE char *path = xasprintf("%s/program", folder);
	struct stat status;
	assert_int_equal(mkfifo(path, 0600) || stat(path, &status), 0);
	struct mapping mapping = { NO_SUCH_PID, monotonic_ns(), PAGE,
				   PAGE,	.path = path,	.inode = status.st_ino };
	struct namer *namer = namer_create();
	alarm(20);
	assert_non_null(namer_object(namer, namer_map(namer, &mapping))->problem);
	alarm(0);
	namer_destroy(namer);
	assert_int_equal(unlink(path) || rmdir(folder), 0);
}

static struct scratch copy_of_this_program(off_t *size)
{
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	*size = lseek(fd, 0, SEEK_END);
	AUTO_FREE char *bytes = xmalloc((size_t)*size);
	assert_true(read_all_at(fd, bytes, (size_t)*size, 0));
	return scratch_holding(bytes, (size_t)*size);
}

/* Each spelling of the path makes another object. */
static struct code_address run_as(struct namer *namer, int32_t pid, int name)
{
	CLEANUP(arena_deinit) struct arena paths = { 0 };
	AUTO_VECTOR mapping_vector mappings = { 0 };
	read_process_mappings(getpid(), &paths, &mappings);
	struct mapping *mapping = mappings.items;
	while ((uintptr_t)demangle - mapping->start >= mapping->size)
		mapping++;
	for (int i = 0; i < name; i++)
		mapping->path = arena_printf(&paths, "/.%s", mapping->path);
	mapping->pid = pid;
	namer_exec(namer, pid);
	namer_map(namer, mapping);
	return namer_locate_user(namer, pid, (uintptr_t)demangle);
}

/* Without reading it again, as the namer's own calls would. */
static bool is_held(const struct namer *namer, struct code_address address)
{
	const struct object *object = (const void *)namer_object(namer, address.object);
	assert_int_equal(!object->cfi, !object->table.functions.count);
	return object->cfi;
}

static void test_the_files_of_ended_programs_are_released_and_read_again(void **state)
{
	(void)state;
	struct namer *namer = namer_create();
	namer_keep_cfi(namer);
	struct code_address programs[IDLE_OBJECTS_MAX + 3];
	for (int i = 0; i < (int)ARRAY_SIZE(programs); i++) {
		programs[i] = run_as(namer, NO_SUCH_PID - i, i);
		assert_non_null(namer_function(namer, programs[i]).name);
		if (i == 1 || i == 2)
			namer_exit(namer, NO_SUCH_PID - i);
	}
	namer_release_idle(namer);
	assert_true(is_held(namer, programs[1])); /* its samples may still be on their way */
	for (int i = 3; i < (int)ARRAY_SIZE(programs); i++)
		namer_exit(namer, NO_SUCH_PID - i);
	namer_reach_time(namer, monotonic_ns() + 100 * NS_PER_S);
	namer_release_idle(namer);
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		assert_int_equal(is_held(namer, programs[i]), i != 1 && i != 2);

	/* One is run again, and the other gets a late sample. */
	assert_int_equal(run_as(namer, NO_SUCH_PID - 1, 1).object, programs[1].object);
	assert_true(is_held(namer, programs[1]));
	for (size_t i = 1; i <= 2; i++)
		assert_string_equal(namer_function(namer, programs[i]).name, "demangle");
	namer_destroy(namer);
}

static size_t count_ordered_functions(const struct elf_file *file)
{
	CLEANUP(function_table_deinit) struct function_table table = { 0 };
	elf_read_functions(file, "program", 0, &table);
	uint64_t end = 0;
	vector_for_each(function, &table.functions) {
		assert_true(function->start >= end && function->size);
		end = function->start + function->size;
	}
	return table.functions.count;
}

static void test_a_file_that_is_cut_while_it_is_read(void **state)
{
	(void)state;
	off_t size;
	struct scratch copy = copy_of_this_program(&size);
	struct mapped_file file, later;
	struct elf_file whole;
	assert_true(elf_file_init(&whole, copy.fd));
	assert_null(mapped_file_adopt(&file, dup(copy.fd), &whole.build_id));
	assert_null(mapped_file_check(&file));
	size_t functions = count_ordered_functions(&whole);

	assert_int_equal(ftruncate(copy.fd, size / 2), 0);
	assert_true(count_ordered_functions(&file.elf) < functions);
	assert_non_null(mapped_file_check(&file));
	assert_non_null(mapped_file_adopt(&later, copy.fd, &whole.build_id));
	mapped_file_close(&later);
	mapped_file_close(&file);
	elf_file_deinit(&whole);
}

static void test_damaged_headers_still_give_an_ordered_table(void **state)
{
	(void)state;
	off_t size;
	struct scratch copy = copy_of_this_program(&size);
	enum {
		HEADER_BYTES = 1024,
		SECTION_TABLE_BYTES = 2560
	};
	size_t readable = 0;
	for (off_t place = -SECTION_TABLE_BYTES; place < HEADER_BYTES; place += 3) {
		off_t at = (place + size) % size;
		uint8_t byte;
		assert_int_equal(pread(copy.fd, &byte, 1, at), 1);
		assert_int_equal(pwrite(copy.fd, &(uint8_t){ (uint8_t)~byte }, 1, at), 1);
		CLEANUP(elf_file_deinit) struct elf_file file;
		readable += elf_file_init(&file, copy.fd) && count_ordered_functions(&file);
		assert_int_equal(pwrite(copy.fd, &byte, 1, at), 1);
	}
	assert_true(readable > 0);
	close(copy.fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_demangling),
		cmocka_unit_test(test_a_name_that_doubles_with_each_level_stays_mangled),
		cmocka_unit_test(test_claims_that_nest_and_repeat),
		cmocka_unit_test(test_the_kernel_and_its_modules),
		cmocka_unit_test(test_modules_that_come_and_go),
		cmocka_unit_test(test_a_fork_copies_the_maps_and_an_exec_drops_them),
		cmocka_unit_test(test_a_stamp_changes_only_when_code_moves),
		cmocka_unit_test(test_after_a_loss_only_maps_that_are_confirmed_give_names),
		cmocka_unit_test(test_a_fifo_in_place_of_a_program_is_not_waited_for),
		cmocka_unit_test(test_the_files_of_ended_programs_are_released_and_read_again),
		cmocka_unit_test(test_a_file_that_is_cut_while_it_is_read),
		cmocka_unit_test(test_damaged_headers_still_give_an_ordered_table),
	};
	return cmocka_run_group_tests_name("symbols", tests, NULL, NULL);
}
