/* Called through ctypes. It works for a while itself, and then calls back into Python. */
static volatile long sink;

void in_extension(void (*callback)(void));

void in_extension(void (*callback)(void))
{
	for (long i = 0; i < 1000000; i++)
		sink += i;
	callback();
	sink++;
}
