/* Short ways to make what the tests need. Each fails the test unless it succeeds. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ticklease.h>
#include <unistd.h>

#include "check.h"
#include "json.h"

/* A period that keeps a test in one tick. */
#define ONE_TICK "every=3000d"

/* Calls a function, with `error` added, and fails with its message unless it gives OK. */
#define OK(function, ...)                                               \
    do {                                                                \
        ticklease_error error_ = 0;                                     \
        if (function(__VA_ARGS__, &error_) != TICKLEASE_OK)             \
            FAIL("%s: %s", #function, ticklease_error_message(error_)); \
    } while (0)

#define FREE(handle) SAME(ticklease_free(handle), TICKLEASE_OK)

/* The store if TICKLEASE_TEST_URL is not set. */
extern const char *default_url;

/* Moves later clients to a namespace that nobody has used. */
void new_namespace(void);

/* Sets NAME=VALUE as a flag, a number or text, whichever it looks like. A + stands for a space. */
void set_option(ticklease_options options, const char *setting);

/* Options from settings with spaces between them. */
ticklease_options options_of(const char *settings);

ticklease_client client_of(const char *owner);

/* A client of the namespace's own store in memory, which stands at `time` until it is advanced. */
ticklease_client client_at_time(const char *owner, const char *time);

ticklease_job job_of(ticklease_client client, const char *name, const char *settings);
ticklease_lease lease_of(ticklease_client client, const char *key, const char *settings);
ticklease_ledger ledger_of(ticklease_client client);
ticklease_task scheduler_of(ticklease_client client, int concurrency);
ticklease_queue queue_of(void);
ticklease_handle next_work(ticklease_task task);

/* Starts to connect through the pool, and gives the loan that this waits for. The result goes to
 * `queue`. */
ticklease_loan first_loan(ticklease_pool pool, ticklease_queue queue);

int64_t time_of(ticklease_lease tick);

/* Frees the text, and gives a copy in a buffer of `format`. */
const char *take_text(ticklease_text text);

/* A field of a job's status. */
const char *status_field(ticklease_client client, const char *job, const char *path);

/* A field of a job's history, with a path like "0.outcome". */
const char *history_field(ticklease_client client, const char *job, const char *path);

/* Requests so many extra runs of a job. */
void request_runs(ticklease_client client, const char *job, int count);

/* The owner of the first held key with this prefix, or "null". */
const char *holder_of(ticklease_client client, const char *prefix);
bool is_free(ticklease_client client, const char *prefix);

/* A ticklease_work that adds one to the int that is its context. */
const char *count_run(ticklease_lease tick, void *runs);

/* A call on a thread of its own. */
struct call {
    ticklease_status (*run)(struct call *);
    ticklease_handle on;
    ticklease_cancel cancel;
    void *context;
    ticklease_handle result;
    ticklease_status status;
    pthread_t thread;
    int thread_id;
};

void launch(struct call *call);

/* Starts the call, and waits until its thread sleeps in it. */
void block_in(struct call *call);
ticklease_status join(struct call *call);

/* Calls that wait. The first is for the key "k". */
ticklease_status run_acquire(struct call *call);
ticklease_status run_wait_tick(struct call *call);
ticklease_status run_wait_lost(struct call *call);
ticklease_status run_task_next(struct call *call);
ticklease_status run_task_stop(struct call *call);

/* The rest of the line of a /proc status file that starts with `name`. */
const char *proc_field(const char *path, const char *name);

#endif
