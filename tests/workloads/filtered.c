/*
 * filtered NAME...: under each name in turn, loads a slow BPF filter onto a socket pair of its own,
 * runs it for a third of a second, and unloads it. The filter loops, so that it takes far longer
 * than the system calls around it on any machine.
 */
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	LENGTH = 500,
	ROUNDS = 400
};

static int load(const char *name)
{
	static struct bpf_insn code[LENGTH];
	for (int i = 0; i < LENGTH; i++)
		code[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[0] = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = ROUNDS };
	code[1] = code[LENGTH - 2] = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	code[LENGTH - 4] = (struct bpf_insn){ BPF_ALU64 | BPF_SUB | BPF_K, BPF_REG_2, .imm = 1 };
	code[LENGTH - 3] =
		(struct bpf_insn){ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_2, .off = 4 - LENGTH };
	code[LENGTH - 1] = (struct bpf_insn){ BPF_JMP | BPF_EXIT };
	static union bpf_attr request;
	request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	request.insn_cnt = LENGTH;
	request.insns = (uintptr_t)code;
	request.license = (uintptr_t) "";
	strncpy(request.prog_name, name, sizeof(request.prog_name) - 1);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
}

int main(int count, char **arguments)
{
	for (int i = 1; i < count; i++) {
		int pair[2], program = load(arguments[i]);
		if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) ||
		    setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)))
			return 1;
		char byte = 0;
		for (clock_t end = clock() + CLOCKS_PER_SEC / 3; clock() < end;)
			if (write(pair[0], &byte, 1) != 1 || read(pair[1], &byte, 1) != 1)
				return 1;
		usleep(400000);
		close(program);
		close(pair[0]);
		close(pair[1]);
		usleep(200000);
	}
	return 0;
}
