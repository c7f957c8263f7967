/* Nearly all of its time is in the libraries of C and C++, which two functions call. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

static volatile unsigned sink;

__attribute__((noinline)) void sorts(unsigned seed)
{
	std::vector<unsigned> numbers(50000);
	for (auto &number : numbers)
		number = seed = seed * 1664525 + 1013904223;
	std::sort(numbers.begin(), numbers.end());
	sink = numbers[1];
}

__attribute__((noinline)) void prints(unsigned seed)
{
	char text[64];
	for (unsigned i = 0; i < 5000; i++) {
		snprintf(text, sizeof(text), "%f", (double)seed / (i + 1));
		sink = (unsigned)strtod(text, nullptr);
	}
}

int main()
{
	std::thread([] {
		for (unsigned i = 0; i < 25; i++)
			sorts(i);
	}).join();
	for (unsigned i = 0; i < 25; i++)
		prints(i);
}
