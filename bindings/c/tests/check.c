#include "check.h"

#include <dirent.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

const char *about = "";
const char *scratch;

static struct test {
    const char *name;
    void (*run)(void);
} tests[128];
static size_t test_count;

void add_test(const char *name, void (*run)(void)) {
    CHECK(test_count < COUNT(tests));
    tests[test_count++] = (struct test){name, run};
}

void fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: %s%s", file, line, about, *about ? ": " : "");
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(1);
}

void same(const char *file, int line, const char *what, int64_t actual, int64_t expected) {
    if (actual != expected)
        fail(file, line, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
}

void same_text(const char *file, int line, const char *actual, const char *expected) {
    if (strcmp(actual, expected) != 0) fail(file, line, "got \"%s\", not \"%s\"", actual, expected);
}

void contains(const char *file, int line, const char *text, const char *part) {
    if (!strstr(text, part)) fail(file, line, "\"%s\" lacks \"%s\"", text, part);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

void nap(void) { nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL); }

char *format(const char *format, ...) {
    static __thread char ring[16][8192];
    static __thread size_t next;
    char *text = ring[next++ % COUNT(ring)];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof *ring, format, arguments);
    va_end(arguments);
    CHECK(length < (int)sizeof *ring);
    return text;
}

int entries(const char *folder) {
    DIR *listing = opendir(folder);
    CHECK(listing);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(listing));) count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

static int remove_entry(const char *path, const struct stat *stat, int kind, struct FTW *walk) {
    (void)stat, (void)kind, (void)walk;
    return remove(path);
}

static bool passes(const struct test *test) {
    char folder[4096];
    snprintf(folder, sizeof folder, "%s/ticklease-c-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    CHECK(scratch = mkdtemp(folder));
    fflush(stdout);
    double start = now();
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        alarm(120);
        test->run();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    printf("%s %s (%.1f s) %s\n", status ? "FAILED" : "ok", test->name, now() - start,
           WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    return status == 0;
}

/* Runs the tests whose names contain the argument, or all of them. */
int main(int argc, char **argv) {
    int ran = 0, failed = 0;
    for (size_t i = 0; i < test_count; i++) {
        if (argc > 1 && !strstr(tests[i].name, argv[1])) continue;
        ran++;
        failed += !passes(&tests[i]);
    }
    printf("%d passed, %d failed\n", ran - failed, failed);
    return failed || !ran;
}
