/* Student's t distribution. `freedom`, its degrees of freedom, is at least 1 and need not be whole.
 */
#pragma once

/* The chance of a value further from 0 than `t`, on either side. */
double student_tails(double t, double freedom);
/* The `t` whose tails hold `chance`. */
double student_critical(double chance, double freedom);
