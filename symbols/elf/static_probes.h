/* Static probes (USDT), as the notes of a file describe them in SystemTap's format. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct elf_file;

enum {
	STATIC_PROBES_MAX = 1 << 16,
	STATIC_PROBE_TEXT_BYTES_MAX = 4096,
};

/* One place in the code. Several may have one name. */
struct static_probe {
	const char *provider, *name, *arguments;
	uint64_t address; /* as linked */
	uint64_t offset, semaphore; /* in the file; the second is 0 if there is none */
};

typedef VECTOR(struct static_probe) static_probe_vector;

/* A note that names no code is passed over. Texts live in `arena`. */
struct error *static_probes_read(const struct elf_file *file, struct arena *arena,
				 static_probe_vector *probes) MUST_USE;
/* Whether the file has a nop there, as it has unless its code was moved after linking. */
bool static_probe_is_in_place(int fd, const struct static_probe *probe);
/* That of the stub of include/leadsamp_region.h. */
bool static_probe_is_marker(const struct static_probe *probe);

enum operand_kind {
	OPERAND_CONSTANT,
	OPERAND_REGISTER,
	OPERAND_MEMORY, /* at the register plus `number` */
	OPERAND_SYMBOL, /* in memory, at the symbol plus `number` */
};

struct probe_operand {
	enum operand_kind kind;
	int8_t size; /* in bytes, and negative if it is signed */
	int64_t number;
	char name[128]; /* of a symbol, or of a register as the kernel's probes spell it */
};

unsigned static_probe_argument_count(const char *arguments);
/* False if that argument is absent, or is of a form which the kernel cannot fetch. */
bool static_probe_argument(const char *arguments, unsigned nth, struct probe_operand *operand);
