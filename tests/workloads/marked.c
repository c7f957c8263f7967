/* Regions and probed functions with known counts: marked MODE AMOUNT. It builds as C++ too. */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "../../include/leadsamp_region.h"
#include "workload.h"

static long amount;
static volatile long sink;
jmp_buf escape;

static void move_to(long turn)
{
	static cpu_set_t allowed;
	cpu_set_t one;
	if (!CPU_COUNT(&allowed))
		sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_ZERO(&one);
	for (int cpu = 0, left = (int)(turn % CPU_COUNT(&allowed)); !CPU_COUNT(&one); cpu++)
		if (CPU_ISSET(cpu, &allowed) && !left--)
			CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

NAMED void fault(long call)
{
	take_faults((size_t)call % 5);
	if (call % 50 == 0)
		move_to(call / 50);
}

static long faults_so_far(void)
{
	struct rusage usage;
	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Call K of "inner" takes K % 5 faults, and "outer" 2 more. */
static void *nest(void *unused)
{
	/* So that no page of code or stack is first touched within a region. */
	fault(4);
	fault(0);
	take_faults(2);
	for (long call = 0; call < amount; call++) {
		long before = faults_so_far();
		LEADSAMP_BEGIN("outer");
		take_faults(2);
		LEADSAMP_BEGIN("inner");
		fault(call);
		LEADSAMP_END("inner");
		LEADSAMP_END("outer");
		/* Now and then the kernel moves a page that is in use. */
		if (faults_so_far() - before != call % 5 + 2 && call)
			dprintf(STDOUT_FILENO, "disturbed\n");
	}
	return unused;
}

static void in_threads_and_a_child(void)
{
	pthread_t threads[2];
	move_to(0);
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, nest, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (!fork())
		_exit(nest(NULL) != NULL);
	wait(NULL);
}

NAMED void descend(long depth)
{
	take_faults(1);
	if (depth)
		descend(depth - 1);
	sink = depth;
}

NAMED void leave(long call)
{
#ifdef __cplusplus
	if (call % 4 == 1)
		throw call;
#else
	if (call % 4 == 1)
		longjmp(escape, 1);
#endif
	sink = call;
}

/* At -O2, an odd call ends in a jump. */
NAMED long hand_over(long call)
{
	take_faults(3);
	return call % 2 ? sysconf(_SC_PAGESIZE) : call;
}

NAMED void jumpy(long call)
{
	take_faults(3);
	leave(call);
	sink = call;
}

static void try_jumpy(long call)
{
#ifdef __cplusplus
	try {
		jumpy(call);
	} catch (long) {
	}
#else
	if (!setjmp(escape))
		jumpy(call);
#endif
}

NAMED void leave_early(long call)
{
	LEADSAMP_BEGIN("early");
	take_faults(3);
	if (call != 1)
		LEADSAMP_END("early");
}

NAMED void from_deeper(long call)
{
	leave_early(call);
	sink = call;
}

static void *mark_and_stay(void *barrier)
{
	LEADSAMP_BEGIN("thread");
	LEADSAMP_END("thread");
	pthread_barrier_wait((pthread_barrier_t *)barrier);
	return NULL;
}

static void crowd(void)
{
	static pthread_barrier_t barrier;
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, (unsigned)amount + 1);
	for (long i = 0; i < amount; i++)
		pthread_create(&thread, NULL, mark_and_stay, &barrier);
	pthread_barrier_wait(&barrier);
}

static ucontext_t home, tasks[2];

static void serve(int which)
{
	LEADSAMP_BEGIN("request");
	take_faults(which ? 10 : 100);
	swapcontext(&tasks[which], &home);
	take_faults(which ? 1000 : 0);
	LEADSAMP_END("request");
}

/* The first begins, the second begins, the first ends. AMOUNT says whose stack is higher. */
static void in_coroutines(void)
{
	static char stacks[2][1 << 16];
	memset(stacks, 1, sizeof(stacks));
	for (volatile int i = 0; i < 2; i++) {
		getcontext(&tasks[i]);
		tasks[i].uc_stack.ss_sp = stacks[i ^ amount];
		tasks[i].uc_stack.ss_size = sizeof(*stacks);
		tasks[i].uc_link = &home;
		makecontext(&tasks[i], (void (*)(void))serve, 1, i);
	}
	for (volatile int turn = 0; turn < 4; turn++)
		swapcontext(&home, &tasks[turn % 2]);
}

static void wander(void)
{
	LEADSAMP_BEGIN("visit");
	swapcontext(&tasks[0], &home);
	LEADSAMP_END("visit");
	setcontext(&home);
}

static void *resume_within_a_namesake(void *unused)
{
	LEADSAMP_BEGIN("visit");
	swapcontext(&home, &tasks[0]);
	take_faults(40);
	LEADSAMP_END("visit");
	return unused;
}

/* A coroutine begins a call in this thread, and ends it in another. */
static void change_threads(void)
{
	static char stack[1 << 16];
	getcontext(&tasks[0]);
	tasks[0].uc_stack = (stack_t){ stack, 0, sizeof(stack) };
	makecontext(&tasks[0], wander, 0);
	swapcontext(&home, &tasks[0]);
	pthread_t thread;
	pthread_create(&thread, NULL, resume_within_a_namesake, NULL);
	pthread_join(thread, NULL);
}

static void overlap(void)
{
	LEADSAMP_BEGIN("send");
	take_faults(1);
	LEADSAMP_BEGIN("receive");
	take_faults(2);
	LEADSAMP_END("send");
	take_faults(4);
	LEADSAMP_END("receive");
}

/* An event loop: three requests are open at once, all from one place. */
static void multiplex(void)
{
	for (volatile int step = 0; step < 6; step++) {
		if (step < 3)
			LEADSAMP_BEGIN("pending");
		else
			LEADSAMP_END("pending");
	}
}

INLINED void mark_for_ms(uint64_t ms)
{
	for (uint64_t end = thread_cpu_ns() + ms * 1000000; thread_cpu_ns() < end;) {
		LEADSAMP_BEGIN("step");
		spin(10000);
		LEADSAMP_END("step");
		spin(10000);
	}
}

NAMED void unseen(void)
{
	mark_for_ms(100);
}

NAMED void seen(void)
{
	mark_for_ms(10);
}

static void stall_the_recorder(void)
{
	for (int round = 0; round < 3; round++) {
		kill(getppid(), SIGSTOP);
		unseen();
		kill(getppid(), SIGCONT);
		usleep(100000);
		seen();
	}
}

/* Each name is PREFIX and a number. */
static void name_each(const char *prefix)
{
	static char name[1024];
	for (long number = 0; number < amount; number++) {
		snprintf(name, sizeof(name), "%s%ld", prefix, number);
		LEADSAMP_BEGIN(name);
		LEADSAMP_END(name);
		if (number % 1000 == 999)
			usleep(5000);
	}
}

/* Prints the least time that a thousand copies of 16 KiB took within a region. */
static void time_copies(void)
{
	static char from[1 << 14], to[1 << 14];
	void *(*volatile copy)(void *, const void *, size_t) = memcpy;
	uint64_t least_ns = UINT64_MAX;
	for (long call = 0; call < amount; call++) {
		LEADSAMP_BEGIN("copy");
		uint64_t began_ns = thread_cpu_ns();
		for (int i = 0; i < 1000; i++)
			copy(to, from, sizeof(to));
		uint64_t took_ns = thread_cpu_ns() - began_ns;
		LEADSAMP_END("copy");
		least_ns = took_ns < least_ns ? took_ns : least_ns;
	}
	printf("%lu\n", (unsigned long)least_ns);
}

static void run_interleaved(const char *mode)
{
	take_faults(1);
	if (!strcmp(mode, "coroutines"))
		in_coroutines();
	for (long call = 0; !strcmp(mode, "overlap") && call < amount; call++)
		overlap();
	for (long call = 0; !strcmp(mode, "multiplex") && call < amount; call++)
		multiplex();
	if (!strcmp(mode, "wander"))
		change_threads();
	if (!strcmp(mode, "copy"))
		time_copies();
	if (!strcmp(mode, "stall"))
		stall_the_recorder();
	if (!strncmp(mode, "names", 5))
		name_each(mode);
	while (!strcmp(mode, "asked") && getchar() != EOF) {
		overlap();
		dprintf(STDOUT_FILENO, "done\n");
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	const char *mode = argv[1];
	amount = atol(argv[2]);
	run_interleaved(mode);
	if (!strcmp(mode, "nest"))
		in_threads_and_a_child();
	for (long call = 0; !strcmp(mode, "probed") && call < amount; call++) {
		descend(3);
		sink = hand_over(call);
		try_jumpy(call);
	}
	for (long call = 0; !strcmp(mode, "equal") && call < 100; call++) {
		LEADSAMP_BEGIN("work");
		spin((uint64_t)amount);
		LEADSAMP_END("work");
	}
	for (long call = 0; !strcmp(mode, "empty") && call < amount; call++) {
		LEADSAMP_BEGIN("empty");
		LEADSAMP_END("empty");
	}
	for (long call = 0; !strcmp(mode, "early") && call < 100; call++) {
		(call > 1 && amount ? from_deeper : leave_early)(call);
		take_faults(50);
	}
	if (!strcmp(mode, "crowd"))
		crowd();
	if (!strcmp(mode, "stuck")) {
		LEADSAMP_BEGIN("request");
		puts("done");
		fflush(stdout);
		getchar();
	}
	if (!strcmp(mode, "astray")) {
		LEADSAMP_END("never begun");
		LEADSAMP_BEGIN(argv[2]);
		LEADSAMP_END(argv[2]);
		LEADSAMP_BEGIN("never ended");
	}
	return 0;
}
