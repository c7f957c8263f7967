#include "ledger/transcribe/syscalls.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "format/schema.h"
#include "format/trace_fields.h"
#include "ledger/transcribe/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum {
	HELD_CALLS_MAX = 1 << 18,
	MMAP_FD_ARGUMENT = 4,
	LONGEST_TICK_NS = 10 * NS_PER_MS,
	/* Of close_range(), which is newer than some headers. */
	RANGE_UNSHARE = 1 << 1,
	RANGE_CLOEXEC = 1 << 2,
};

/* A thread, and the call that it is in. */
struct calling_thread {
	int32_t tid, last_child;
	bool is_in_call, is_32_bit;
	int64_t number;
	uint64_t arguments[SYSCALL_ARGUMENTS], entered_ns;
	struct open_file *file; /* of the call's descriptor, as it was at the entry */
	struct open_file *named; /* what a detail has told of the call `named_in` */
	const struct syscall *named_in;
};

struct held_call {
	struct call *call;
	struct open_file *file; /* NULL if it only waits its turn */
};

static void thread_deinit(struct calling_thread *thread)
{
	open_file_destroy(TAKE(thread->file));
	open_file_destroy(TAKE(thread->named));
}

void syscalls_deinit(struct syscalls *syscalls)
{
	vector_for_each(thread, &syscalls->threads)
		thread_deinit(thread);
	vector_deinit(&syscalls->threads);
	map_deinit(&syscalls->by_tid);
	for (size_t i = syscalls->released; i < syscalls->held.count; i++) {
		free(syscalls->held.items[i].call);
		open_file_destroy(syscalls->held.items[i].file);
	}
	vector_deinit(&syscalls->held);
	descriptors_deinit(&syscalls->descriptors);
}

static struct calling_thread *thread_of(struct syscalls *syscalls, int32_t tid)
{
	uint32_t place =
		*map_insert(&syscalls->by_tid, (uint32_t)tid, 0, (uint32_t)syscalls->threads.count);
	if (place == syscalls->threads.count)
		vector_push(&syscalls->threads, (struct calling_thread){ tid });
	return &syscalls->threads.items[place];
}

static uint64_t word_at(const struct kernel_sample *sample, uint64_t offset)
{
	return offset + sizeof(uint64_t) <= sample->raw_size ? load_u64(sample->raw + offset) : 0;
}

/* A 32-bit program has other numbers, of which there is no table. */
static const struct syscall *call_of(const struct syscalls *syscalls,
				     const struct calling_thread *thread)
{
	static const struct syscall unlisted = { .flags_argument = -1 };
	return thread->is_32_bit || (uint64_t)thread->number >= SYSCALL_NUMBERS
		       ? &unlisted
		       : &syscalls->plan->table[thread->number];
}

static uint64_t flags_of(const struct syscall *call, const struct calling_thread *thread)
{
	return call->flags_argument < 0 ? 0 : thread->arguments[call->flags_argument];
}

/* The descriptor that the call works on; negative for none. */
static int64_t fd_of(const struct syscall *call, const struct calling_thread *thread)
{
	if (call->role == SYSCALL_MMAP)
		return flags_of(call, thread) & MAP_ANONYMOUS
			       ? -1
			       : (int32_t)thread->arguments[MMAP_FD_ARGUMENT];
	bool is_first = call->role == SYSCALL_FD || call->role == SYSCALL_AT ||
			call->role == SYSCALL_OPENAT || call->role >= SYSCALL_ACCEPT;
	return is_first ? (int32_t)thread->arguments[0] : -1;
}

static struct descriptor_use use_of(const struct kernel_record *record, int64_t fd)
{
	return (struct descriptor_use){ record->pid, record->tid, fd, record->time_ns };
}

/* Applies `close` to the descriptors that the call closes, if any. */
static void close_range_of(struct syscalls *syscalls, const struct calling_thread *thread,
			   const struct kernel_record *record,
			   void (*close)(struct descriptors *, struct descriptor_use, int64_t))
{
	const struct syscall *call = call_of(syscalls, thread);
	int64_t first = (uint32_t)thread->arguments[0], second = (uint32_t)thread->arguments[1];
	if (call->role == SYSCALL_CLOSE)
		close(&syscalls->descriptors, use_of(record, first), first);
	if (call->role == SYSCALL_DUP2 && first != second)
		close(&syscalls->descriptors, use_of(record, second), second);
	if (call->role == SYSCALL_CLOSE_RANGE && !(flags_of(call, thread) & RANGE_CLOEXEC))
		close(&syscalls->descriptors, use_of(record, first), second);
}

/* What takes a name away does so at the entry, and what gives one at the exit. */
static void begin_changes(struct syscalls *syscalls, const struct calling_thread *thread,
			  const struct kernel_record *record)
{
	const struct syscall *call = call_of(syscalls, thread);
	uint64_t flags = flags_of(call, thread), command = (uint32_t)thread->arguments[1];
	struct descriptor_use use = use_of(record, (uint32_t)thread->arguments[0]);
	close_range_of(syscalls, thread, record, descriptors_close);
	if ((call->role == SYSCALL_FCNTL && command == F_SETFD) ||
	    (call->role == SYSCALL_IOCTL && command == FIOCLEX))
		descriptors_set_survival(&syscalls->descriptors, use, use.fd, false);
	if (call->role == SYSCALL_CLOSE_RANGE && flags & RANGE_CLOEXEC)
		descriptors_set_survival(&syscalls->descriptors, use, (int64_t)command, false);
	/* A ring closes files with no call, and a thread that unshares has a table of its own. */
	if (call->role == SYSCALL_IO_URING ||
	    (call->role == SYSCALL_UNSHARE && flags & CLONE_FILES) ||
	    (call->role == SYSCALL_CLOSE_RANGE && flags & RANGE_UNSHARE))
		descriptors_distrust(&syscalls->descriptors, record->pid, record->time_ns);
}

static bool gives_descriptor(const struct syscall *call, const struct calling_thread *thread)
{
	uint32_t command = (uint32_t)thread->arguments[1];
	if (call->role == SYSCALL_FCNTL)
		return command == F_DUPFD || command == F_DUPFD_CLOEXEC;
	return (call->role >= SYSCALL_OPEN && call->role <= SYSCALL_TIMERFD) ||
	       call->role == SYSCALL_ACCEPT || call->role == SYSCALL_DUP ||
	       (call->role == SYSCALL_DUP2 && (uint32_t)thread->arguments[0] != command);
}

/* The file of the descriptor that a call gives, as far as the call tells; or NULL. */
static struct open_file *file_given(const struct syscall *call, const struct calling_thread *thread)
{
	const struct open_file *used = thread->file;
	switch (call->role) {
	case SYSCALL_SOCKET:
		return open_file_create(
			name_new_socket((uint32_t)thread->arguments[0], thread->arguments[1]));
	case SYSCALL_EVENTPOLL:
		return open_file_create(xstrdup("anon_inode:[eventpoll]"));
	case SYSCALL_EVENTFD:
		return open_file_create(xstrdup("anon_inode:[eventfd]"));
	case SYSCALL_TIMERFD:
		return open_file_create(xstrdup("anon_inode:[timerfd]"));
	case SYSCALL_ACCEPT:
		return used && used->name && !used->is_pending
			       ? open_file_create(name_accepted_socket(used->name))
			       : NULL;
	default:
		return open_file_share(thread->file);
	}
}

static void finish_changes(struct syscalls *syscalls, struct calling_thread *thread,
			   const struct kernel_record *record, int64_t result)
{
	const struct syscall *call = call_of(syscalls, thread);
	struct descriptors *descriptors = &syscalls->descriptors;
	uint32_t command = (uint32_t)thread->arguments[1];
	close_range_of(syscalls, thread, record, descriptors_end_closing);
	if (result < 0)
		return;
	struct descriptor_use use = use_of(record, fd_of(call, thread));
	if ((call->role == SYSCALL_FCNTL && command == F_SETFD &&
	     !(thread->arguments[2] & FD_CLOEXEC)) ||
	    (call->role == SYSCALL_IOCTL && command == FIONCLEX))
		descriptors_set_survival(descriptors, use, use.fd, true);
	if (!gives_descriptor(call, thread))
		return;
	bool has_no_flags = call->role >= SYSCALL_ACCEPT &&
			    !(call->role == SYSCALL_FCNTL && command == F_DUPFD_CLOEXEC);
	AUTO_DESTROY(open_file) *file = file_given(call, thread);
	descriptors_open(descriptors, use_of(record, result), file,
			 call->flags_argument < 0 ? has_no_flags
						  : !(flags_of(call, thread) & O_CLOEXEC));
}

static void set_file(struct calling_thread *thread, struct open_file *file)
{
	open_file_destroy(thread->file);
	thread->file = file;
}

/* A call that takes a path is about that, and about its descriptor only if the path is empty. */
static void apply_path(const struct syscall *call, struct calling_thread *thread)
{
	const char *path = thread->named && thread->named_in == call ? thread->named->name : NULL;
	if (call->role == SYSCALL_AT && (path ? !*path : flags_of(call, thread) & AT_EMPTY_PATH))
		return;
	const struct open_file *folder = thread->file;
	if (path && *path != '/' && fd_of(call, thread) >= 0)
		set_file(thread, !open_file_is_rough(folder) && !folder->is_pending
					 ? open_file_create(xasprintf(
						   "%s%s%s", folder->name,
						   strcmp(folder->name, "/") ? "/" : "", path))
					 : NULL);
	else
		set_file(thread, path ? open_file_share(thread->named) : NULL);
}

static void look_up(struct syscalls *syscalls, struct calling_thread *thread,
		    struct descriptor_use use, uint64_t since_ns)
{
	struct open_file *file =
		open_file_is_rough(thread->file)
			? descriptors_look_up(&syscalls->descriptors, use, since_ns)
			: NULL;
	if (file)
		set_file(thread, open_file_share(file));
}

/* Other errors may come before the kernel has looked at the descriptor. */
static bool shows_it_was_open(int64_t result)
{
	static const int errors[] = { EAGAIN,	    EINTR,	ERESTARTSYS, ENOTTY,	 EIO,
				      ENOSPC,	    EDQUOT,	EPIPE,	     ESPIPE,	 ENOTCONN,
				      ECONNREFUSED, ECONNRESET, ETIMEDOUT,   EINPROGRESS };
	for (size_t i = 0; i < ARRAY_SIZE(errors) && result < 0; i++)
		if (result == -errors[i])
			return true;
	return result >= 0;
}

static void leave_call(struct syscalls *syscalls, struct calling_thread *thread,
		       const struct kernel_record *record, int64_t result)
{
	const struct syscall *call = call_of(syscalls, thread);
	bool tracks = syscalls->plan->tracks_descriptors;
	if (tracks && shows_it_was_open(result) && call->role != SYSCALL_CLOSE)
		look_up(syscalls, thread, use_of(record, fd_of(call, thread)), thread->entered_ns);
	if (syscall_takes_path(call))
		apply_path(call, thread);
	if (call->role == SYSCALL_CONNECT && thread->named && thread->named_in == call) {
		if (thread->file && !thread->file->is_pending) {
			free(thread->file->name);
			thread->file->name = xstrdup(thread->named->name);
		}
		set_file(thread, open_file_share(thread->named));
	}
	if (!tracks)
		return;
	finish_changes(syscalls, thread, record, result);
	if (result >= 0 && call->role >= SYSCALL_OPEN && call->role <= SYSCALL_TIMERFD)
		look_up(syscalls, thread, use_of(record, result), record->time_ns);
}

static void enter_call(struct syscalls *syscalls, struct calling_thread *thread,
		       const struct kernel_record *record)
{
	const struct syscall_plan *plan = syscalls->plan;
	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		thread->arguments[i] =
			word_at(&record->sample, plan->arguments_offset + i * sizeof(uint64_t));
	thread->entered_ns = record->time_ns;
	int64_t fd = fd_of(call_of(syscalls, thread), thread);
	set_file(thread, fd < 0 ? NULL
				: open_file_share(descriptors_find(&syscalls->descriptors,
								   use_of(record, fd))));
	if (syscall_changes_descriptors(call_of(syscalls, thread)))
		begin_changes(syscalls, thread, record);
}

static const char *name_of(struct syscalls *syscalls, const struct calling_thread *thread)
{
	if (*call_of(syscalls, thread)->name)
		return call_of(syscalls, thread)->name;
	(void)snprintf(syscalls->name.text, sizeof(syscalls->name.text), "%s%" PRId64,
		       thread->is_32_bit ? "32-bit:" : "", thread->number);
	return syscalls->name.text;
}

static struct value error_of(struct syscalls *syscalls, int64_t result)
{
	if (result >= 0 || result < -ERRNO_MAX)
		return NULL_VALUE;
	syscalls->error = format_number_value(SIGNED_VALUE(-result));
	return TEXT_VALUE(errno_name((uint64_t)-result) ?: syscalls->error.text);
}

/* A name that is not yet certain travels as its serial. */
static struct value path_of(const struct open_file *file)
{
	if (!file)
		return NULL_VALUE;
	return file->is_pending ? NUMBER_VALUE(file->serial) : text_value(file->name);
}

static void add_value(struct syscalls *syscalls, struct call_boundary *boundary,
		      enum syscall_field field, struct value value)
{
	if (value_is_known(value))
		syscalls->values[boundary->values.count++] =
			(struct field_value){ syscalls->plan->fields[field], value };
}

/* The command's first exec is the recorder's own call, and a new task only returns from its
 * parent's. */
static bool is_return_only(const struct syscall *call, int64_t result)
{
	return !result && (call->role == SYSCALL_EXEC || call->role == SYSCALL_FORK);
}

static void open_streams(struct syscalls *syscalls, const struct kernel_record *record)
{
	for (int fd = 0; fd < STANDARD_STREAMS && syscalls->plan->tracks_descriptors; fd++) {
		const char *name = syscalls->plan->streams[fd];
		AUTO_DESTROY(open_file) *file = open_file_create(name ? xstrdup(name) : NULL);
		descriptors_open(&syscalls->descriptors, use_of(record, fd), file, true);
	}
}

struct call_boundary syscalls_read_boundary(struct syscalls *syscalls, bool is_entry,
					    const struct kernel_record *sample)
{
	const struct syscall_plan *plan = syscalls->plan;
	if (!syscalls->has_begun)
		open_streams(syscalls, sample);
	syscalls->has_begun = true;
	syscalls_release(syscalls, sample->time_ns, false);
	struct calling_thread *thread = thread_of(syscalls, sample->tid);
	int64_t result = is_entry ? 0 : (int64_t)word_at(&sample->sample, plan->result_offset);
	/* An exit need not have its entry's number, as after a signal handler or an exec. */
	bool is_stray = !is_entry && !thread->is_in_call;
	if (is_entry || is_stray) {
		thread->number = (int64_t)word_at(&sample->sample, plan->number_offset);
		thread->is_32_bit = sample->sample.register_abi == PERF_SAMPLE_REGS_ABI_32;
	}
	thread->is_in_call = is_entry;
	if (thread->is_32_bit)
		descriptors_distrust(&syscalls->descriptors, sample->pid, sample->time_ns);
	if (is_entry)
		enter_call(syscalls, thread, sample);
	else if (is_stray)
		set_file(thread, NULL);
	else
		leave_call(syscalls, thread, sample, result);
	if (!is_entry)
		open_file_destroy(TAKE(thread->named));

	const struct syscall *call = call_of(syscalls, thread);
	struct call_boundary boundary = { is_entry ? BOUNDARY_BEGIN : BOUNDARY_END, plan->kind,
					  SYSCALL_CALLS, .values.items = syscalls->values };
	if (!(plan->takes_all || call->is_chosen) || call->role == SYSCALL_EXIT ||
	    (is_stray && is_return_only(call, result)))
		boundary.type = BOUNDARY_NONE;
	add_value(syscalls, &boundary, SYSCALL_FIELD_NAME, TEXT_VALUE(name_of(syscalls, thread)));
	if (is_entry) {
		add_value(syscalls, &boundary, SYSCALL_FIELD_FD, id_value(fd_of(call, thread)));
		return boundary;
	}
	/* The return from a signal handler has no result: it puts back a register of the program's.
	 */
	if (!result || (int64_t)word_at(&sample->sample, plan->number_offset) >= 0) {
		add_value(syscalls, &boundary, SYSCALL_FIELD_RET, SIGNED_VALUE(result));
		add_value(syscalls, &boundary, SYSCALL_FIELD_ERRNO, error_of(syscalls, result));
	}
	add_value(syscalls, &boundary, SYSCALL_FIELD_PATH, path_of(thread->file));
	return boundary;
}

/* With no `name`, the first string. */
static struct value detail_value(const struct syscall_detail *detail, const char *name,
				 const struct kernel_record *record, char *text)
{
	const struct trace_layout *layout = detail->layout;
	for (const struct trace_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++)
		if (name ? !strcmp(field->name, name) : field->kind == TRACE_STRING)
			return trace_field_value(layout, field, &record->sample, text);
	return NULL_VALUE;
}

static char *name_by_state(const struct syscall_detail *detail, const struct kernel_record *record,
			   bool listens)
{
	char text[FIELD_TEXT_BYTES];
	struct value family = detail_value(detail, "family", record, text);
	bool is_long = family.type == VALUE_TEXT && !strcmp(family.text, "AF_INET6");
	uint64_t port = detail_value(detail, listens ? "sport" : "dport", record, text).number;
	static const char *const fields[2][2] = { { "daddr", "daddr_v6" },
						  { "saddr", "saddr_v6" } };
	struct value address = detail_value(detail, fields[listens][is_long], record, text);
	return port && address.type == VALUE_TEXT ? name_tcp_socket(listens, address.text, port)
						  : NULL;
}

void syscalls_read_detail(struct syscalls *syscalls, const struct kernel_record *sample)
{
	const struct syscall_plan *plan = syscalls->plan;
	const struct syscall_detail *detail = plan->details, *end = detail + plan->detail_count;
	while (detail < end && detail->id != (uint16_t)word_at(&sample->sample, 0))
		detail++;
	if (detail == end)
		return;
	struct calling_thread *thread = thread_of(syscalls, sample->tid);
	char text[FIELD_TEXT_BYTES];
	if (detail->kind == DETAIL_NEW_TASK) {
		uint64_t flags = detail_value(detail, "clone_flags", sample, text).number;
		if (!(flags & CLONE_FILES) == !(flags & CLONE_THREAD))
			return;
		descriptors_distrust(&syscalls->descriptors, sample->pid, sample->time_ns);
		descriptors_distrust(&syscalls->descriptors, thread->last_child, sample->time_ns);
		return;
	}
	open_file_destroy(thread->named);
	thread->named_in = detail->call ?: call_of(syscalls, thread);
	struct value path = detail->call ? detail_value(detail, NULL, sample, text) : NULL_VALUE;
	thread->named = open_file_create(
		path.type == VALUE_TEXT ? xstrdup(path.text)
		: thread->named_in->role == SYSCALL_CONNECT
			? name_by_state(detail, sample, !strcmp(thread->named_in->name, "listen"))
			: NULL);
}

static void remove_thread(struct syscalls *syscalls, int32_t tid)
{
	struct calling_thread *thread = thread_of(syscalls, tid);
	thread_deinit(thread);
	*thread = syscalls->threads.items[--syscalls->threads.count];
	map_set(&syscalls->by_tid, (uint32_t)thread->tid, 0,
		(uint32_t)(thread - syscalls->threads.items));
	map_remove(&syscalls->by_tid, (uint32_t)tid, 0);
}

void syscalls_follow(struct syscalls *syscalls, const struct kernel_record *record)
{
	struct descriptors *descriptors = &syscalls->descriptors;
	if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_UNTHROTTLE ||
	    (record->type == RECORD_SWITCHED && (!record->amount || syscalls->has_begun)))
		syscalls_forget(syscalls, record->time_ns, record->time_ns);
	/* After a pause, a thread may be in another call than the last that it entered. */
	while (record->type == RECORD_SWITCHED && syscalls->threads.count)
		remove_thread(syscalls, syscalls->threads.items->tid);
	if (record->type == PERF_RECORD_THROTTLE)
		syscalls_forget(syscalls, record->time_ns, record->time_ns + LONGEST_TICK_NS);
	if (record_is_exec(record))
		descriptors_exec(descriptors, record->pid, record->time_ns);
	if (record->type == PERF_RECORD_EXIT)
		remove_thread(syscalls, record->tid);
	if (record->type == PERF_RECORD_EXIT && record->tid == record->pid)
		descriptors_exit(descriptors, record->pid, record->time_ns);
	if (record->type != PERF_RECORD_FORK)
		return;
	struct calling_thread *parent = thread_of(syscalls, record->parent.tid);
	parent->last_child = record->pid;
	if (record->pid != record->parent.pid)
		descriptors_fork(descriptors, record->parent.pid, record->pid,
				 parent->is_in_call ? parent->entered_ns : 0);
}

void syscalls_forget(struct syscalls *syscalls, uint64_t time_ns, uint64_t until_ns)
{
	syscalls->has_begun = true;
	descriptors_forget(&syscalls->descriptors, time_ns, until_ns);
}

void syscalls_lose_thread(struct syscalls *syscalls, const struct kernel_record *record)
{
	remove_thread(syscalls, record->tid);
	descriptors_exit(&syscalls->descriptors, record->pid, record->time_ns);
}

static struct field_value *find_serial(const struct syscalls *syscalls, const struct call *call)
{
	for (size_t i = 0; i < call->values.count; i++) {
		const struct field_value *given = &call->values.items[i];
		if (given->field == syscalls->plan->fields[SYSCALL_FIELD_PATH] &&
		    given->value.type == VALUE_NUMBER)
			return (struct field_value *)given;
	}
	return NULL;
}

void syscalls_take_call(struct syscalls *syscalls, const struct call *call)
{
	const struct field_value *serial = find_serial(syscalls, call);
	if (!serial && !syscalls->held.count) {
		syscalls->next.take(syscalls->next.context, call);
		return;
	}
	vector_push(
		&syscalls->held,
		(struct held_call){ call_copy(call, syscalls->next.count_width),
				    serial ? open_file_share(descriptors_pending(
						     &syscalls->descriptors, serial->value.number))
					   : NULL });
}

void syscalls_release(struct syscalls *syscalls, uint64_t time_ns, bool all)
{
	descriptors_settle(&syscalls->descriptors, time_ns);
	struct held_call *held = syscalls->held.items;
	size_t *released = &syscalls->released, *count = &syscalls->held.count;
	for (; *released < *count; ++*released) {
		struct open_file *file = held[*released].file;
		if (file && file->is_pending && !all && *count - *released < HELD_CALLS_MAX)
			break;
		AUTO_FREE struct call *call = held[*released].call;
		struct field_value *path = find_serial(syscalls, call);
		if (path)
			path->value =
				file ? text_value(file->is_pending ? file->rough_name : file->name)
				     : NULL_VALUE;
		syscalls->next.take(syscalls->next.context, call);
		open_file_destroy(file);
	}
	if (*released <= *count / 2)
		return;
	*count -= *released;
	memmove(held, held + *released, *count * sizeof(*held));
	*released = 0;
}
