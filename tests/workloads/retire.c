/* `retire N` retires N instructions, besides those of starting up. */
#include "retire.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	retire(strtoull(argv[1], NULL, 10));
	return 0;
}
