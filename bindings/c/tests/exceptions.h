/* C++ exceptions, for tests that are written in C. */
#ifndef EXCEPTIONS_H
#define EXCEPTIONS_H

void throw_number(int number);

/* Runs `body`, and gives the number that it threw, or 0. */
int catch_number(void (*body)(void *), void *context);

#endif
