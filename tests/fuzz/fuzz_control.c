/* What another program writes to --control. */
#include "record/session/control.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(control_deinit) struct control control = { memory_file(data, size), -1 };
	lseek(control.fd, 0, SEEK_SET);
	for (size_t commands = 1; control_next(&control); commands++)
		REQUIRE(commands <= size);
	return 0;
}
