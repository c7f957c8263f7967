/* Gives the JVM and node of a command the flags that make them list their code. */
#pragma once

/*
 * Changes our environment, so call it before the command is forked. It returns a bit for each enum
 * runtime whose map is written only because of this.
 */
unsigned offer_runtime_flags(char *const *command);
