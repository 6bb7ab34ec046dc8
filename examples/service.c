/*
 * A service with its own timer. Every replica calls the job, and one of them runs each tick.
 *
 *     cc examples/service.c $(pkg-config --cflags --libs ticklease) -o service
 *     export TICKLEASE_URL=sqlite:///tmp/service.db TICKLEASE_NAMESPACE=billing
 *     ./service & ./service
 */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ticklease.h>
#include <time.h>

enum { PERIOD_SECONDS = 2 };

/* Prints an error, and frees the object that any status but TICKLEASE_OK comes with. */
static bool succeeded(ticklease_status status, const ticklease_error *error) {
    if (status < 0) fprintf(stderr, "service: %s\n", ticklease_error_message(*error));
    if (status != TICKLEASE_OK) ticklease_free(*error);
    return status >= 0;
}

static const char *clean_up(ticklease_lease tick, void *context) {
    int64_t at;
    ticklease_lease_tick(tick, &at, NULL, NULL);
    for (int batch = 0; batch < 10; batch++) {
        if (ticklease_lease_is_cancelled(tick)) return "the lease was lost";
        /* Delete a batch of rows here. */
    }
    fprintf(context, "cleaned up for %" PRId64 "\n", at / 1000000);
    return fflush(context) == 0 ? NULL : "the report could not be written";
}

static void print_log(void) {
    ticklease_text message;
    while (ticklease_log_next(0, NULL, &message) == TICKLEASE_OK) {
        fprintf(stderr, "service: %s\n", ticklease_text_data(message));
        ticklease_free(message);
    }
}

/* Sleeps until the next multiple of the period. False if one of the signals came first. */
static bool wait_for_timer(const sigset_t *signals) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec left = {PERIOD_SECONDS - 1 - now.tv_sec % PERIOD_SECONDS,
                            999999999 - now.tv_nsec};
    return sigtimedwait(signals, NULL, &left) < 0;
}

int main(void) {
    const char *url = getenv("TICKLEASE_URL"), *namespace = getenv("TICKLEASE_NAMESPACE");
    if (!url || !namespace) {
        fputs("service: set TICKLEASE_URL and TICKLEASE_NAMESPACE\n", stderr);
        return 2;
    }
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    ticklease_error error;
    ticklease_client client;
    ticklease_options options = ticklease_options_new();
    ticklease_options_set_text(options, "namespace", namespace, NULL);
    bool is_ok = succeeded(ticklease_connect(url, options, 0, &client, &error), &error);
    ticklease_free(options);
    if (!is_ok) return 1;

    ticklease_job job = 0;
    options = ticklease_options_new();
    ticklease_options_set_number(options, "every", PERIOD_SECONDS, NULL);
    is_ok = succeeded(ticklease_job_new(client, "cleanup", options, &job, &error), &error);
    ticklease_free(options);

    /* After a skip or a store error, the timer just fires again. */
    while (is_ok && wait_for_timer(&stop)) {
        succeeded(ticklease_job_try_run(job, 0, clean_up, stdout, 0, &error), &error);
        print_log();
    }

    ticklease_free(job);
    is_ok &= succeeded(ticklease_close(client, 0, &error), &error);
    ticklease_free(client);
    return !is_ok;
}
