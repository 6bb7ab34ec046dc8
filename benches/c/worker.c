/* The C worker. benches/driver/worker.py describes the protocol. */

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <ticklease.h>
#include <time.h>

static ticklease_error error;

static void check(ticklease_status status) {
    if (status != TICKLEASE_OK) {
        fprintf(stderr, "%s\n", ticklease_error_message(error));
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void cycle(ticklease_client client, double seconds) {
    const char *key = "key-0";
    long cycles = 0;
    double start = now();
    for (; now() - start < seconds; cycles++) {
        ticklease_lease lease;
        check(ticklease_try_acquire(client, &key, 1, 0, 0, &lease, &error));
        check(ticklease_lease_release(lease, 0, NULL, &error));
        check(ticklease_free(lease));
    }
    printf("{\"cycles\": %ld, \"seconds\": %.9f}\n", cycles, now() - start);
}

int main(int count, char **arguments) {
    if (count != 3) {
        fputs("usage: worker ticklease URL\n", stderr);
        return 2;
    }
    ticklease_client client;
    check(ticklease_connect(arguments[2], 0, 0, &client, &error));
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("{}");

    double seconds;
    while (scanf(" cycle 1 %lf", &seconds) == 1) {
        cycle(client, seconds);
    }
    if (!feof(stdin)) {
        fputs("the only command is: cycle 1 SECONDS\n", stderr);
        return 2;
    }
    check(ticklease_close(client, 0, &error));
    check(ticklease_free(client));
    return 0;
}
