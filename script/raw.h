/* Every record that a file stores, in file order. */
#pragma once

#include "script/printer.h"

/* As script_print(). */
struct error *print_raw(struct printer *printer, struct findings *findings) MUST_USE;
