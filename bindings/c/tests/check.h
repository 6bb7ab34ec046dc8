/* A small test runner. Each test has a process of its own, and so its own leak check. */
#ifndef CHECK_H
#define CHECK_H

#include <stdbool.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define TEST(name)                                                                            \
    static void name(void);                                                                   \
    __attribute__((constructor)) static void register_##name(void) { add_test(#name, name); } \
    static void name(void)

#define FAIL(...) fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
#define SAME(actual, expected) same(__FILE__, __LINE__, #actual, actual, expected)
#define SAME_TEXT(actual, expected) same_text(__FILE__, __LINE__, actual, expected)
#define CONTAINS(text, part) contains(__FILE__, __LINE__, text, part)

#define EVENTUALLY(condition)                          \
    for (double end = now() + 30; !(condition); nap()) \
        if (now() > end) FAIL("never: %s", #condition)

/* What a failure is reported as being about, in a test that loops. */
extern const char *about;

/* A folder that is removed after the test. */
extern const char *scratch;

void add_test(const char *name, void (*run)(void));
__attribute__((noreturn, format(printf, 3, 4))) void fail(const char *file, int line,
                                                          const char *format, ...);
void same(const char *file, int line, const char *what, int64_t actual, int64_t expected);
void same_text(const char *file, int line, const char *actual, const char *expected);
void contains(const char *file, int line, const char *text, const char *part);
double now(void);
void nap(void);

/* Text that lasts for this thread's next 15 calls. */
__attribute__((format(printf, 1, 2))) char *format(const char *format, ...);

/* The number of entries in a folder, such as /proc/self/task. */
int entries(const char *folder);

#endif
