#include "support.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>

const char *default_url = "memory://c-tests";

static char namespace[64];

void new_namespace(void) {
    static int count;
    snprintf(namespace, sizeof namespace, "c-%ld-%d-%d", (long)time(NULL), getpid(), count++);
}

void set_option(ticklease_options options, const char *setting) {
    char name[256], *value, *end;
    snprintf(name, sizeof name, "%s", setting);
    CHECK(value = strchr(name, '='));
    *value++ = '\0';
    for (char *plus; (plus = strchr(value, '+'));) *plus = ' ';
    double number = strtod(value, &end);
    if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0) {
        OK(ticklease_options_set_flag, options, name, *value == 't');
    } else if (*value && !*end) {
        OK(ticklease_options_set_number, options, name, number);
    } else {
        OK(ticklease_options_set_text, options, name, value);
    }
}

ticklease_options options_of(const char *settings) {
    ticklease_options options = ticklease_options_new();
    char *rest = format("%s", settings);
    for (char *setting; (setting = strtok_r(rest, " ", &rest));) set_option(options, setting);
    return options;
}

static const char *current_namespace(void) {
    if (!*namespace) new_namespace();
    return namespace;
}

static ticklease_client connect_to(const char *url, const char *owner) {
    ticklease_options options =
        options_of(format("namespace=%s owner=%s timeout=20", current_namespace(), owner));
    ticklease_client client;
    OK(ticklease_connect, url, options, 0, &client);
    FREE(options);
    return client;
}

ticklease_client client_of(const char *owner) {
    const char *url = getenv("TICKLEASE_TEST_URL");
    return connect_to(url ? url : default_url, owner);
}

ticklease_client client_at_time(const char *owner, const char *time) {
    return connect_to(format("memory://%s?now=%s", current_namespace(), time), owner);
}

ticklease_job job_of(ticklease_client client, const char *name, const char *settings) {
    ticklease_options options = options_of(settings);
    ticklease_job job;
    OK(ticklease_job_new, client, name, options, &job);
    FREE(options);
    return job;
}

ticklease_lease lease_of(ticklease_client client, const char *key, const char *settings) {
    ticklease_options options = options_of(settings);
    ticklease_lease lease;
    OK(ticklease_try_acquire, client, &key, 1, options, 0, &lease);
    FREE(options);
    return lease;
}

ticklease_ledger ledger_of(ticklease_client client) {
    ticklease_ledger ledger;
    OK(ticklease_ledger_new, client, "ledger", 0, &ledger);
    return ledger;
}

ticklease_task scheduler_of(ticklease_client client, int concurrency) {
    ticklease_task scheduler;
    OK(ticklease_scheduler_start, client, concurrency, 0, &scheduler);
    return scheduler;
}

ticklease_queue queue_of(void) {
    ticklease_queue queue;
    OK(ticklease_queue_new, &queue);
    return queue;
}

ticklease_loan first_loan(ticklease_pool pool, ticklease_queue queue) {
    ticklease_cancel later = ticklease_cancel_new_async(queue, 0);
    ticklease_handle loan;
    SAME(ticklease_pool_connect(pool, options_of("timeout=10m"), later, &loan, NULL),
         TICKLEASE_PENDING);
    OK(ticklease_pool_next, pool, 0, &loan);
    return loan;
}

ticklease_handle next_work(ticklease_task task) {
    ticklease_handle work;
    OK(ticklease_task_next, task, 0, &work);
    return work;
}

int64_t time_of(ticklease_lease tick) {
    int64_t at;
    OK(ticklease_lease_tick, tick, &at, NULL);
    return at;
}

const char *take_text(ticklease_text text) {
    const char *copy = format("%s", ticklease_text_data(text));
    FREE(text);
    return copy;
}

const char *status_field(ticklease_client client, const char *job, const char *path) {
    ticklease_text json;
    OK(ticklease_job_status_by_name, client, job, 0, &json);
    return json_text(take_text(json), path);
}

const char *history_field(ticklease_client client, const char *job, const char *path) {
    ticklease_text json;
    OK(ticklease_history, client, job, 0, 0, &json);
    return json_text(take_text(json), path);
}

void request_runs(ticklease_client client, const char *job, int count) {
    for (int i = 0; i < count; i++) {
        ticklease_text answer;
        OK(ticklease_trigger, client, job, 0, 0, 0, 0, &answer);
        FREE(answer);
    }
}

const char *holder_of(ticklease_client client, const char *prefix) {
    ticklease_text json;
    OK(ticklease_holders, client, prefix, NULL, 1, 0, &json);
    return json_text(take_text(json), "items.0.owner");
}

bool is_free(ticklease_client client, const char *prefix) {
    return strcmp(holder_of(client, prefix), "null") == 0;
}

const char *count_run(ticklease_lease tick, void *runs) {
    (void)tick;
    __atomic_add_fetch((int *)runs, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

static void *run_call(void *context) {
    struct call *call = context;
    __atomic_store_n(&call->thread_id, (int)syscall(SYS_gettid), __ATOMIC_SEQ_CST);
    call->status = call->run(call);
    return NULL;
}

void launch(struct call *call) { SAME(pthread_create(&call->thread, NULL, run_call, call), 0); }

void block_in(struct call *call) {
    launch(call);
    EVENTUALLY(__atomic_load_n(&call->thread_id, __ATOMIC_SEQ_CST));
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", call->thread_id);
    /* One sight of it asleep could be a wait for a lock on the way in. */
    int sightings = 0;
    EVENTUALLY((sightings = *proc_field(path, "State:") == 'S' ? sightings + 1 : 0) == 4);
}

ticklease_status join(struct call *call) {
    struct timespec limit = {.tv_sec = time(NULL) + 30};
    if (pthread_timedjoin_np(call->thread, NULL, &limit) != 0) FAIL("the call never returned");
    return call->status;
}

ticklease_status run_acquire(struct call *call) {
    const char *key = "k";
    return ticklease_acquire(call->on, &key, 1, 0, call->cancel, &call->result, NULL);
}

ticklease_status run_wait_tick(struct call *call) {
    return ticklease_job_wait_tick(call->on, call->cancel, &call->result, NULL);
}

ticklease_status run_wait_lost(struct call *call) {
    return ticklease_lease_wait_lost(call->on, -1, call->cancel, NULL, NULL);
}

ticklease_status run_task_next(struct call *call) {
    return ticklease_task_next(call->on, call->cancel, &call->result, NULL);
}

ticklease_status run_task_stop(struct call *call) {
    return ticklease_task_stop(call->on, call->cancel, NULL);
}

const char *proc_field(const char *path, const char *name) {
    FILE *file = fopen(path, "r");
    if (!file) FAIL("the thread or process of %s has ended", path);
    char line[256];
    do CHECK(fgets(line, sizeof line, file));
    while (strncmp(line, name, strlen(name)) != 0);
    fclose(file);
    return format("%s", line + strlen(name) + 1);
}
