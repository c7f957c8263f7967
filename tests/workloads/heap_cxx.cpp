// Calls each form of new N times, and keeps one block of each form. In a library, run() does so.
#include <cstdio>
#include <cstdlib>
#include <new>

template <class T> static T *kept(T *block)
{
	__asm__ volatile("" : "+r"(block) : : "memory");
	return block;
}

struct alignas(256) Wide {
	char bytes[512];
};

extern "C" __attribute__((noinline)) void each_form(bool frees)
{
	long *one = kept(new long), *quiet = kept(new (std::nothrow) long);
	char *many = kept(new char[1000]);
	Wide *wide = kept(new Wide), *wides = kept(new (std::nothrow) Wide[2]);
	if (!frees)
		return;
	delete one;
	delete quiet;
	delete[] many;
	delete wide;
	delete[] wides;
}

extern "C" int run(long rounds)
{
	each_form(false);
	for (long i = 0; i < rounds; i++)
		each_form(true);
	try {
		kept(new char[(size_t(1) << 60) + size_t(rounds)]);
	} catch (const std::bad_alloc &) {
		return 0;
	}
	return 1;
}

int main(int, char **argv)
{
	return run(atol(argv[1]));
}
