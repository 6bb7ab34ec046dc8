#include "functions.h"

#include <ctype.h>
#include <stdio.h>

/* clang-format off */
#define FUNCTIONS(F) \
    F(LOCAL, connect, a->url, a->options, a->cancel, a->made) \
    F(ENDS,  close, a->client, a->cancel) \
    F(LOCAL, info, a->client, a->cancel, a->made) \
    F(ASKS,  doctor, a->client, a->cancel, a->made) \
    F(ASKS,  try_acquire, a->client, a->keys, 1, a->options, a->cancel, a->made) \
    F(ASKS,  acquire, a->client, a->keys, 1, a->options, a->cancel, a->made) \
    F(KEEPS, renew, a->client, a->token, a->ttl, a->cancel) \
    F(ENDS,  release, a->client, a->token, a->cancel, NULL) \
    F(ASKS,  revoke, a->client, a->name, false, a->cancel, a->made) \
    F(ASKS,  holders, a->client, a->name, a->after, 0, a->cancel, a->made) \
    F(ASKS,  jobs, a->client, a->name, a->after, 0, a->cancel, a->made) \
    F(ASKS,  job_status_by_name, a->client, a->name, a->cancel, a->made) \
    F(ASKS,  pause, a->client, a->name, a->cancel) \
    F(ASKS,  pause_with, a->client, a->name, a->options, a->cancel) \
    F(ASKS,  resume, a->client, a->name, a->cancel) \
    F(ASKS,  resume_skipping, a->client, a->name, a->cancel) \
    F(ASKS,  history, a->client, a->name, 0, a->cancel, a->made) \
    F(ASKS,  trigger, a->client, a->name, 0, 0, a->options, a->cancel, a->made) \
    F(ASKS,  cancel_triggers, a->client, a->name, a->cancel, a->made) \
    F(LOCAL, advance, a->client, a->by, a->cancel) \
    F(ASKS,  forget, a->client, a->name, a->cancel) \
    F(ASKS,  delete_job, a->client, a->name, a->cancel) \
    F(LOCAL, election_new, a->client, a->name, a->options, a->made) \
    F(LOCAL, election_start, a->election, a->cancel, a->made) \
    F(ASKS,  election_members, a->election, a->cancel, a->made) \
    F(LOCAL, semaphore_new, a->client, a->name, a->options, a->made) \
    F(ASKS,  semaphore_try_acquire, a->semaphore, a->options, a->cancel, a->made) \
    F(ASKS,  semaphore_acquire, a->semaphore, a->options, a->cancel, a->made) \
    F(ASKS,  semaphore_status, a->semaphore, a->cancel, a->made) \
    F(ASKS,  semaphores, a->client, a->name, a->cancel, a->made) \
    F(LOCAL, job_new, a->client, a->name, a->options, a->made) \
    F(ASKS,  job_try_run, a->job, 0, a->work, NULL, a->cancel) \
    F(ASKS,  job_run_owed, a->job, 0, a->work, NULL, a->cancel) \
    F(LOOPS, job_run, a->job, a->work, NULL, a->cancel) \
    F(ASKS,  job_try_tick, a->job, 0, a->cancel, a->made) \
    F(ASKS,  job_force_tick, a->job, a->cancel, a->made) \
    F(ASKS,  job_wait_tick, a->job, a->cancel, a->made) \
    F(LOCAL, job_start, a->job, a->cancel, a->made) \
    F(LOCAL, job_start_once, a->job, 0, a->cancel, a->made) \
    F(LOCAL, job_start_owed, a->job, 0, a->cancel, a->made) \
    F(LOCAL, job_ticks, a->job, 0, 1, a->cancel, a->made) \
    F(ASKS,  job_status, a->job, a->cancel, a->made) \
    F(LOCAL, lease_id, a->lease, a->made) \
    F(LOCAL, lease_fence, a->lease, NULL) \
    F(LOCAL, lease_key, a->lease, a->made) \
    F(LOCAL, lease_tag, a->lease, NULL) \
    F(LOCAL, lease_keys, a->lease, a->made) \
    F(LOCAL, lease_tick, a->lease, NULL, NULL) \
    F(LOCAL, lease_cause, a->lease, a->made) \
    F(LOCAL, lease_hand_over, a->lease) \
    F(LOCAL, lease_ensure_held, a->lease) \
    F(LOCAL, lease_remaining, a->lease, NULL) \
    F(LOCAL, lease_wait_lost, a->lease, a->wait, a->cancel, NULL) \
    F(LOCAL, lease_wait_stopping, a->lease, a->wait, a->cancel, NULL) \
    F(LOCAL, lease_wait_cancelled, a->lease, a->wait, a->cancel, NULL) \
    F(KEEPS, lease_renew, a->lease, a->ttl, a->cancel) \
    F(LOCAL, lease_checkpoint, a->lease, a->made) \
    F(KEEPS, lease_save_checkpoint, a->lease, a->bytes, 1, a->cancel) \
    F(KEEPS, lease_clear_checkpoint, a->lease, a->cancel) \
    F(ENDS,  lease_release, a->lease, a->cancel, NULL) \
    F(ENDS,  lease_abandon, a->lease, a->cancel, NULL) \
    F(ENDS,  lease_finish, a->lease, a->failure, a->cancel, NULL) \
    F(LOCAL, lease_detach, a->lease, a->made) \
    F(LOCAL, lease_let_expire, a->lease, NULL) \
    F(LOCAL, ledger_new, a->client, a->name, a->options, a->made) \
    F(ASKS,  ledger_get, a->ledger, a->name, a->bytes, 1, a->cancel, a->made) \
    F(ASKS,  ledger_put, a->ledger, a->name, a->bytes, 1, a->cancel) \
    F(ASKS,  ledger_tombstone, a->ledger, a->name, a->bytes, 1, a->cancel, NULL) \
    F(ASKS,  ledger_admit, a->ledger, a->name, a->bytes, 1, a->cancel, a->made) \
    F(ASKS,  ledger_mark_down, a->ledger, a->name, a->cancel) \
    F(ASKS,  ledger_resume, a->ledger, a->name, a->cancel) \
    F(ASKS,  ledger_targets, a->ledger, a->cancel, a->made) \
    F(LOCAL, ledger_sweep, a->ledger, a->options, a->under, a->cancel, a->made) \
    F(ENDS,  pin_finish, a->pin, a->cancel, NULL) \
    F(LOCAL, pin_keep, a->pin, NULL) \
    F(LOCAL, probe_target, a->probe, a->made) \
    F(LOCAL, probe_answer, a->probe, TICKLEASE_VERDICT_ALIVE, &a->bytes, (size_t[]){1}, 1) \
    F(LOCAL, probe_wait_cancelled, a->probe, a->cancel) \
    F(LOCAL, probe_fail, a->probe, a->value) \
    F(LOCAL, pool_new, a->made) \
    F(LOCAL, pool_connect, a->pool, a->options, a->cancel, a->made) \
    F(LOCAL, pool_next, a->pool, a->cancel, a->made) \
    F(ENDS,  pool_close, a->pool) \
    F(ENDS,  loan_next, a->loan, a->cancel, NULL) \
    F(LOCAL, loan_statement, a->loan, a->made) \
    F(LOCAL, loan_wants_value, a->loan, NULL) \
    F(LOCAL, loan_timeout, a->loan, NULL) \
    F(LOCAL, loan_answer, a->loan, a->value) \
    F(LOCAL, loan_fail, a->loan, NULL, a->value) \
    F(LOCAL, loan_is_broken, a->loan, NULL) \
    F(LOCAL, options_set_text, a->options, a->name, a->value) \
    F(LOCAL, options_set_number, a->options, a->name, 1) \
    F(LOCAL, options_set_flag, a->options, a->name, true) \
    F(ENDS,  cancel_trigger, a->cancel) \
    F(LOCAL, queue_new, a->made) \
    F(LOCAL, queue_fd, a->queue, NULL) \
    F(LOCAL, queue_next, a->queue, a->wait, NULL, NULL, a->made) \
    F(LOCAL, acquire_async, a->client, a->keys, 1, a->options, a->cancel, a->queue, 0) \
    F(LOCAL, try_acquire_async, a->client, a->keys, 1, a->options, a->cancel, a->queue, 0) \
    F(ENDS,  lease_release_async, a->lease, a->cancel, a->queue, 0) \
    F(LOCAL, job_wait_tick_async, a->job, a->cancel, a->queue, 0) \
    F(LOCAL, job_try_tick_async, a->job, 0, a->cancel, a->queue, 0) \
    F(LOCAL, lease_wait_lost_async, a->lease, a->cancel, a->queue, 0) \
    F(LOCAL, lease_wait_stopping_async, a->lease, a->cancel, a->queue, 0) \
    F(LOCAL, lease_wait_cancelled_async, a->lease, a->cancel, a->queue, 0) \
    F(LOCAL, probe_wait_cancelled_async, a->probe, a->cancel, a->queue, 0) \
    F(LOCAL, task_next_async, a->task, a->cancel, a->queue, 0) \
    F(LOCAL, task_next, a->task, a->cancel, a->made) \
    F(ENDS,  task_stop, a->task, a->cancel) \
    F(LOCAL, scheduler_start, a->client, 1, a->cancel, a->made) \
    F(LOCAL, scheduler_add, a->task, a->job, a->cancel) \
    F(LOCAL, scheduler_add_tagged, a->task, a->job, 1, a->cancel) \
    F(ENDS,  scheduler_remove, a->task, a->name, a->cancel, NULL) \
    F(LOCAL, scheduler_names, a->task, a->after, 0, a->cancel, a->made)
/* clang-format on */

#define DEFINE(kind, name, ...)                                      \
    static ticklease_status call_##name(const struct arguments *a) { \
        return ticklease_##name(__VA_ARGS__, a->error);              \
    }
FUNCTIONS(DEFINE)

#define ROW(kind, name, ...) {"ticklease_" #name, #__VA_ARGS__, kind, call_##name},
const struct function functions[] = {FUNCTIONS(ROW){0}};

bool takes(const struct function *function, const char *field) {
    const char *found = strstr(function->source, format("a->%s", field));
    return found && !isalpha((unsigned char)found[3 + strlen(field)]);
}

static const char *do_nothing(ticklease_lease tick, void *context) {
    (void)tick, (void)context;
    return NULL;
}

struct arguments local_arguments(ticklease_client client) {
    static const char *const keys[] = {"k"};
    static ticklease_handle made;
    struct arguments a = {
        .client = client,
        .job = job_of(client, "job", ONE_TICK),
        .ledger = ledger_of(client),
        .task = scheduler_of(client, 1),
        .queue = queue_of(),
        .options = ticklease_options_new(),
        .cancel = ticklease_cancel_new(),
        .url = "memory://",
        .name = "name",
        .value = "value",
        .keys = keys,
        .bytes = "b",
        .work = do_nothing,
        .wait = -1,
        .made = &made,
    };
    OK(ticklease_election_new, client, "election", 0, &a.election);
    OK(ticklease_semaphore_new, client, "semaphore", options_of("permits=100"), &a.semaphore);
    OK(ticklease_pool_new, &a.pool);
    return a;
}

struct arguments good_arguments(void) {
    struct arguments a = local_arguments(client_of("a"));
    OK(ticklease_job_try_tick, job_of(a.client, "held", ONE_TICK), 0, 0, &a.lease);
    ticklease_text token;
    OK(ticklease_lease_detach, lease_of(a.client, "detached", "ttl=10m"), &token);
    a.token = ticklease_text_data(token);
    OK(ticklease_ledger_admit, a.ledger, "target", "id", 2, 0, &a.pin);
    ticklease_task sweep;
    OK(ticklease_ledger_sweep, a.ledger, options_of("probe_timeout=10m"), 0, 0, &sweep);
    a.probe = next_work(sweep);
    a.loan = first_loan(a.pool, queue_of());
    return a;
}

TEST(the_table_has_every_function_that_has_an_error) {
    FILE *abi = fopen(CHECKOUT "/bindings/c/abi.txt", "r");
    CHECK(abi);
    size_t found = 0;
    for (char line[512]; fgets(line, sizeof line, abi);) {
        if (!strstr(line, "ticklease_error *)")) continue;
        const struct function *f = functions;
        while (f->name && !strstr(line, format(" %s(", f->name))) f++;
        if (!f->name) FAIL("the table lacks %s", line);
        found++;
    }
    fclose(abi);
    SAME(found, COUNT(functions) - 1);
}
