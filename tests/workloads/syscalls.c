/* System calls whose numbers, counts and files are known. The size of a write tells its file. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	THREADS = 4,
	ROUNDS = 300,
	PAGES = 5
};

static void put(int fd, size_t size)
{
	char bytes[] = "swordfish swordfish swordfish swordfish";
	if (write(fd, bytes, size) != (ssize_t)size)
		exit(1);
}

static int create(const char *name, int flags)
{
	return open(name, O_WRONLY | O_CREAT | flags, 0600);
}

static void in_threads(void *(*work)(void *))
{
	pthread_t threads[THREADS];
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, (void *)i);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* The threads take each other's numbers in turn. */
static void *churn(void *number)
{
	char name[16];
	sprintf(name, "size%ld", 20 + (long)number);
	for (int round = 0, ends[2]; round < ROUNDS; round++) {
		int fd = create(name, 0);
		put(fd, 20 + (size_t)number);
		close(fd);
		if (pipe(ends) || open("absent", O_RDONLY) >= 0 || !close(-1))
			exit(1);
		put(ends[1], 19);
		close(ends[0]);
		close(ends[1]);
	}
	return NULL;
}

static __attribute__((noinline)) void read_into_new_pages(int fd)
{
	size_t size = PAGES * (size_t)getpagesize();
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pread(fd, pages, size, 0) != (ssize_t)size || pread(fd, pages, 0, 0))
		exit(1);
	munmap(pages, size);
}

static void *fault(void *unused)
{
	int fd = open("/dev/urandom", O_RDONLY);
	for (int round = 0; round < ROUNDS / 3; round++)
		read_into_new_pages(fd);
	return unused;
}

/* Each such call ends on another CPU than it began on. */
static void move(void)
{
	cpu_set_t all, one;
	sched_getaffinity(0, sizeof(all), &all);
	for (int round = 0; round < 20; round++)
		for (int cpu = 0, used = 0; cpu < CPU_SETSIZE && used < 2; cpu++) {
			CPU_ZERO(&one);
			CPU_SET(cpu, &one);
			used += CPU_ISSET(cpu, &all) && !sched_setaffinity(0, sizeof(one), &one);
		}
}

static void talk(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(server, (void *)&address, size) || listen(server, 1) ||
	    getsockname(server, (void *)&address, &size) || connect(client, (void *)&address, size))
		exit(1);
	put(client, 10);
	put(accept(server, NULL, NULL), 11);
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
}

static void *unshare_and_replace(void *fd)
{
	unshare(CLONE_FILES);
	dup2(create("size12", 0), (int)(long)fd);
	put((int)(long)fd, 12);
	return NULL;
}

static void pass_around(char *program)
{
	int first = create("size1", 0), second = create("size2", 0);
	put(first, 1);
	put(dup(second), 2);
	dup2(create("size3", 0), first);
	put(first, 3);
	put(fcntl(create("size4", 0), F_DUPFD, 40), 4);
	put(openat(open("/dev", O_RDONLY), "null", O_WRONLY), 5);
	talk();
	if (!fork()) {
		put(second, 2);
		dup2(create("size6", 0), second);
		put(second, 6);
		_exit(0);
	}
	wait(NULL);
	put(second, 2);
	usleep(300000);
	put(second, 2);
	if (!fork()) {
		pthread_t thread;
		pthread_create(&thread, NULL, unshare_and_replace, (void *)(long)second);
		pthread_join(thread, NULL);
		put(second, 2 + 11);
		_exit(0);
	}
	wait(NULL);
	dup2(create("size7", 0), 50);
	syscall(SYS_close_range, 3, 49, 0);
	create("closed", O_CLOEXEC);
	fcntl(create("closed", 0), F_SETFD, FD_CLOEXEC);
	execlp(program, program, "heir", NULL);
}

static void time_calls(long calls)
{
	struct timespec from, to;
	clock_gettime(CLOCK_MONOTONIC, &from);
	for (long left = calls; left; left--)
		syscall(SYS_getppid);
	clock_gettime(CLOCK_MONOTONIC, &to);
	printf("%f\n",
	       ((double)(to.tv_sec - from.tv_sec) * 1e9 + (double)(to.tv_nsec - from.tv_nsec)) /
		       (double)calls);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int ends[2];
	if (!strcmp(mode, "churn")) {
		pid_t child = fork();
		in_threads(churn);
		waitpid(child ?: getpid(), NULL, 0);
	} else if (!strcmp(mode, "fault")) {
		in_threads(fault);
		move();
	} else if (!strcmp(mode, "pass")) {
		pass_around(argv[0]);
	} else if (!strcmp(mode, "heir") && !pipe(ends)) {
		put(50, 7);
		put(ends[1], 19);
	} else {
		time_calls(atol(mode));
	}
	return 0;
}
