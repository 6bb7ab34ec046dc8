/*
 * churn SECONDS ROUNDS: makes and ends clients, leases, waits and loops on $TICKLEASE_URL for at
 * least that long and that often, so that a leak shows in its memory, threads or descriptors.
 * After each round it adds the bytes that are allocated to the file `heap`.
 */
#define _POSIX_C_SOURCE 200809L

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <ticklease.h>
#include <time.h>
#include <unistd.h>

#define GIVES(expected, function, ...)                              \
    do {                                                            \
        ticklease_error error = 0;                                  \
        ticklease_status status_ = function(__VA_ARGS__, &error);   \
        if (status_ != (expected)) {                                \
            fprintf(stderr, "line %d: %d, %s\n", __LINE__, status_, \
                    ticklease_error_message(error));                \
            exit(1);                                                \
        }                                                           \
        ticklease_free(error);                                      \
    } while (0)

#define OK(...) GIVES(TICKLEASE_OK, __VA_ARGS__)

static ticklease_options where, brief, often;

static void drop_event(ticklease_queue queue) {
    ticklease_handle result;
    OK(ticklease_queue_next, queue, -1, NULL, NULL, &result);
    ticklease_free(result);
}

static void churn_lease(ticklease_client client, const char *key, int turn) {
    ticklease_lease lease, other;
    ticklease_queue queue;
    ticklease_cancel cancel = ticklease_cancel_new();
    OK(ticklease_queue_new, &queue);
    OK(ticklease_acquire, client, &key, 1, 0, 0, &lease);
    GIVES(TICKLEASE_SKIP_BUSY, ticklease_try_acquire, client, &key, 1, 0, 0, &other);
    if (turn == 0) GIVES(TICKLEASE_BUSY, ticklease_acquire, client, &key, 1, brief, 0, &other);

    /* One wait is for the loss. Two are for the key, and a cancellation races the release. */
    OK(ticklease_lease_wait_lost_async, lease, 0, queue, 0);
    OK(ticklease_acquire_async, client, &key, 1, 0, cancel, queue, 1);
    OK(ticklease_acquire_async, client, &key, 1, 0, 0, queue, 2);
    if (turn % 2) OK(ticklease_lease_release, lease, 0, NULL);
    OK(ticklease_cancel_trigger, cancel);
    if (turn % 2 == 0) OK(ticklease_lease_finish, lease, NULL, 0, NULL);
    for (int events = 0; events < 3; events++) drop_event(queue);
    ticklease_free(lease);
    ticklease_free(cancel);
    ticklease_free(queue);
}

static void churn_loop(ticklease_client client, const char *name, const char *failure) {
    ticklease_job job;
    ticklease_task loop;
    ticklease_lease tick;
    OK(ticklease_job_new, client, name, often, &job);
    OK(ticklease_job_start, job, 0, &loop);
    OK(ticklease_task_next, loop, 0, &tick);

    /* The loop cannot end before its work does, so this asks for the stop and does not wait. */
    ticklease_cancel at_once = ticklease_cancel_new();
    OK(ticklease_cancel_trigger, at_once);
    ticklease_task_stop(loop, at_once, NULL);
    do {
        OK(ticklease_lease_finish, tick, failure, 0, NULL);
        ticklease_free(tick);
    } while (ticklease_task_next(loop, 0, &tick, NULL) == TICKLEASE_OK);
    OK(ticklease_task_stop, loop, 0);
    ticklease_free(at_once);
    ticklease_free(loop);
    ticklease_free(job);
}

static void churn(ticklease_client client, long round) {
    char name[64];
    for (int turn = 0; turn < 8; turn++) {
        sprintf(name, "churn-c-%d-%ld-%d", (int)getpid(), round, turn);
        churn_lease(client, name, turn);
    }
    sprintf(name, "churn-c-%d", (int)getpid());
    churn_loop(client, name, round % 2 ? "it failed" : NULL);
}

/* Records that nobody takes pile up to a bound, which would look like a leak until then. */
static void drop_log(void) {
    int32_t level;
    ticklease_text message;
    while (ticklease_log_next(0, &level, &message) == TICKLEASE_OK) ticklease_free(message);
}

static void note_heap(void) {
    struct mallinfo2 heap = mallinfo2();
    FILE *file = fopen("heap", "a");
    if (!file || fprintf(file, "%zu\n", heap.uordblks + heap.hblkhd) < 0 || fclose(file)) exit(1);
}

int main(int argc, char **argv) {
    const char *url = getenv("TICKLEASE_URL"), *namespace = getenv("TICKLEASE_NAMESPACE");
    if (argc != 3 || atoi(argv[1]) <= 0 || !url) {
        fputs("usage: TICKLEASE_URL=URL churn SECONDS ROUNDS\n", stderr);
        return 2;
    }
    where = ticklease_options_new(), brief = ticklease_options_new(),
    often = ticklease_options_new();
    OK(ticklease_options_set_text, where, "namespace", namespace ? namespace : "churn");
    OK(ticklease_options_set_text, where, "timeout", "20s");
    OK(ticklease_options_set_text, brief, "wait", "10ms");
    OK(ticklease_options_set_text, often, "every", "50ms");

    /* One client lasts, to show what grows inside a client. */
    ticklease_client lasting, passing;
    OK(ticklease_connect, url, where, 0, &lasting);
    time_t end = time(NULL) + atoi(argv[1]);
    for (long round = 0; round < atol(argv[2]) || time(NULL) < end; round++) {
        churn(lasting, 2 * round);
        OK(ticklease_connect, url, where, 0, &passing);
        churn(passing, 2 * round + 1);
        OK(ticklease_close, passing, 0);
        ticklease_free(passing);
        drop_log();
        note_heap();
    }
    OK(ticklease_close, lasting, 0);
    return 0;
}
