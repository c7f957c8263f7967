#include "base/alloc.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>

static void (*out_of_memory_handler)(void);

void set_out_of_memory_handler(void (*handler)(void))
{
	out_of_memory_handler = handler;
}

/* The innermost catch_out_of_memory() of this thread. */
static _Thread_local struct catcher {
	struct _Unwind_Exception exception;
	jmp_buf target;
	uintptr_t frame; /* the stack pointer of catch_out_of_memory() */
} * catcher;

static _Unwind_Reason_Code stop_at_catcher(int version, _Unwind_Action actions,
					   _Unwind_Exception_Class kind,
					   struct _Unwind_Exception *exception,
					   struct _Unwind_Context *context, void *argument)
{
	(void)version, (void)kind, (void)exception;
	struct catcher *goal = argument;
	if (actions & _UA_END_OF_STACK || _Unwind_GetCFA(context) >= goal->frame)
		longjmp(goal->target, 1);
	return _URC_NO_REASON;
}

static __attribute__((noinline)) void work_in_own_frame(void (*work)(void *context), void *context)
{
	catcher->frame = (uintptr_t)__builtin_dwarf_cfa();
	work(context);
}

bool catch_out_of_memory(void (*work)(void *context), void *context)
{
	struct catcher here, *outer = catcher;
	if (setjmp(here.target)) {
		catcher = outer;
		return false;
	}
	here.exception = (struct _Unwind_Exception){ 0 };
	catcher = &here;
	work_in_own_frame(work, context);
	catcher = outer;
	return true;
}

bool out_of_memory_is_caught(void)
{
	return catcher;
}

void out_of_memory(void)
{
	/* Unlike a bare longjmp(), this runs the cleanups of the scopes that it leaves. */
	if (catcher)
		_Unwind_ForcedUnwind(&catcher->exception, stop_at_catcher, catcher);
	if (out_of_memory_handler)
		out_of_memory_handler();
	abort();
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}
