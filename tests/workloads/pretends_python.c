/* Has CPython's symbols and the version in VERSION, but none of its structures. */
#include <time.h>

#ifndef VERSION
#define VERSION 0
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *_PyRuntime[256];
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const unsigned long Py_Version = VERSION;
void *PyType_Type[64] = { 0, PyType_Type }, *PyCode_Type[64] = { 0, PyType_Type };

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 20)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}
