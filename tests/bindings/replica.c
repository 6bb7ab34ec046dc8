/*
 * One replica of the job "shared". Each run adds one to the checkpoint, and appends
 * "c TICK COUNTER" to the file `ticks`. If the file `hang-c` exists, the run then makes
 * `hanging-c` and never ends. SIGTERM stops it.
 */
#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ticklease.h>
#include <unistd.h>

#define OK(function, ...)                                                        \
    do {                                                                         \
        ticklease_error error;                                                   \
        if (function(__VA_ARGS__, &error) != TICKLEASE_OK) {                     \
            fprintf(stderr, #function ": %s\n", ticklease_error_message(error)); \
            exit(1);                                                             \
        }                                                                        \
    } while (0)

static const char *count(ticklease_lease tick) {
    ticklease_text saved;
    long counter = 1;
    if (ticklease_lease_checkpoint(tick, &saved, NULL) == TICKLEASE_OK) {
        counter += atol(ticklease_text_data(saved));
        ticklease_free(saved);
    }
    char text[64];
    int length = sprintf(text, "%ld", counter);
    if (ticklease_lease_save_checkpoint(tick, text, length, 0, NULL) != TICKLEASE_OK) {
        return "the checkpoint was not saved";
    }

    int64_t at;
    OK(ticklease_lease_tick, tick, &at, NULL);
    length = sprintf(text, "c %" PRId64 " %ld\n", at / 1000000, counter);
    int file = open("ticks", O_WRONLY | O_APPEND | O_CREAT, 0666);
    if (write(file, text, length) != length) perror("ticks"), exit(1);
    close(file);

    if (access("hang-c", F_OK) != 0) return NULL;
    close(creat("hanging-c", 0666));
    for (;;) pause();
}

static void *work(void *loop) {
    ticklease_lease tick;
    while (ticklease_task_next(*(ticklease_task *)loop, 0, &tick, NULL) == TICKLEASE_OK) {
        OK(ticklease_lease_finish, tick, count(tick), 0, NULL);
        ticklease_free(tick);
    }
    return NULL;
}

int main(void) {
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    ticklease_options where = ticklease_options_new(), when = ticklease_options_new();
    OK(ticklease_options_set_text, where, "namespace", getenv("TICKLEASE_NAMESPACE"));
    OK(ticklease_options_set_number, when, "every", 1);
    OK(ticklease_options_set_number, when, "ttl", 3);
    ticklease_client client;
    ticklease_job job;
    ticklease_task loop;
    OK(ticklease_connect, getenv("TICKLEASE_URL"), where, 0, &client);
    OK(ticklease_job_new, client, "shared", when, &job);
    OK(ticklease_job_start, job, 0, &loop);

    pthread_t worker;
    int signal;
    if (pthread_create(&worker, NULL, work, &loop) != 0) return 1;
    sigwait(&stop, &signal);
    OK(ticklease_task_stop, loop, 0);
    pthread_join(worker, NULL);
    OK(ticklease_close, client, 0);
    return 0;
}
