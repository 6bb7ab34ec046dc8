/* Every blocking call can be cancelled, and a cancelled call leaks no grant. */
#include <stdio.h>

#include "functions.h"
#include "mock.h"

static void cancel_and_join(struct call *call) {
    OK(ticklease_cancel_trigger, call->cancel);
    SAME(join(call), TICKLEASE_CANCELLED);
}

static ticklease_status run_function(struct call *call) {
    return functions[call->on].call(call->context);
}

static ticklease_client client_at(const char *url) {
    ticklease_client client;
    OK(ticklease_connect, url, options_of("timeout=10m"), 0, &client);
    return client;
}

TEST(a_call_that_waits_for_a_silent_store_can_be_cancelled) {
    int port = mock_start(ANSWER);
    EACH_FUNCTION(f) {
        bool connects = takes(f, "url");
        if (f->kind != ASKS && !connects) continue;
        mock_behave(ANSWER);
        struct arguments a = local_arguments(client_at(format("redis://127.0.0.1:%d", port)));
        a.url = format("redis://127.0.0.1:%d", port);
        if (connects) set_option(a.options, "timeout=10m");
        mock_behave(STAY_SILENT);
        int before = mock_unanswered();
        struct call call = {
            .run = run_function, .on = f - functions, .cancel = a.cancel, .context = &a};
        block_in(&call);
        EVENTUALLY(mock_unanswered() > before);
        cancel_and_join(&call);
    }
}

TEST(a_wait_for_a_key_a_tick_a_lease_or_work_can_be_cancelled) {
    struct arguments a = good_arguments();
    lease_of(a.client, "k", "");
    int waits = 0;
    EACH_FUNCTION(f) {
        const char *names = " ticklease_acquire ticklease_job_wait_tick ticklease_task_next ";
        bool is_wait =
            strstr(names, format(" %s ", f->name)) || (takes(f, "wait") && takes(f, "cancel"));
        if (!is_wait) continue;
        a.cancel = ticklease_cancel_new();
        struct call call = {
            .run = run_function, .on = f - functions, .cancel = a.cancel, .context = &a};
        block_in(&call);
        cancel_and_join(&call);
        waits++;
    }
    CHECK(waits >= 6);
}

TEST(a_call_that_is_cancelled_beforehand_does_nothing) {
    struct arguments a = good_arguments();
    OK(ticklease_cancel_trigger, a.cancel);
    EACH_FUNCTION(f) {
        if (!takes(f, "cancel") || f->kind == ENDS || f->kind == LOOPS) continue;
        ticklease_status status = f->call(&a);
        if (takes(f, "queue")) {
            SAME(status, TICKLEASE_OK);
            OK(ticklease_queue_next, a.queue, 30, NULL, &status, a.made);
        }
        SAME(status, TICKLEASE_CANCELLED);
    }
    about = "afterwards";
    CHECK(is_free(a.client, "k"));
    SAME_TEXT(status_field(a.client, "name", ""), "null");
    OK(ticklease_job_try_tick, a.job, 0, 0, a.made);
    OK(ticklease_job_run, a.job, a.work, NULL, a.cancel);
}

TEST(giving_back_goes_on_though_it_was_cancelled) {
    struct arguments a = good_arguments();
    ticklease_client observer = client_of("b");
    OK(ticklease_cancel_trigger, a.cancel);
    ticklease_lease_release(lease_of(a.client, "k", "ttl=10m"), a.cancel, NULL, NULL);
    EVENTUALLY(is_free(observer, "k"));
    ticklease_lease_finish(a.lease, "broken", a.cancel, NULL, NULL);
    EVENTUALLY(strcmp(status_field(observer, "held", "last_run.error"), "broken") == 0);
    ticklease_pin_finish(a.pin, a.cancel, NULL, NULL);
    FREE(a.pin);
    bool is_tombstone = false;
    EVENTUALLY((ticklease_ledger_tombstone(a.ledger, "target", "id", 2, 0, &is_tombstone, NULL),
                is_tombstone));
    ticklease_task_stop(a.task, a.cancel, NULL);
    SAME(ticklease_task_next(a.task, 0, a.made, NULL), TICKLEASE_DONE);
    lease_of(a.client, "k", "ttl=10m");
    ticklease_close(a.client, a.cancel, NULL);
    EVENTUALLY(is_free(observer, "k"));
}

static ticklease_status run_close(struct call *call) {
    return ticklease_close(call->on, call->cancel, NULL);
}

static ticklease_status run_remove(struct call *call) {
    return ticklease_scheduler_remove(call->on, "job", call->cancel, NULL, NULL);
}

TEST(a_wait_for_stopped_work_can_be_cancelled) {
    ticklease_status (*const stops[])(struct call *) = {run_task_stop, run_remove, run_close};
    for (size_t i = 0; i < COUNT(stops); i++) {
        new_namespace();
        ticklease_client client = client_of("a");
        ticklease_task scheduler = scheduler_of(client, 1);
        OK(ticklease_scheduler_add, scheduler,
           job_of(client, "job", ONE_TICK " run_on_start=true grace=10m"), 0);
        ticklease_lease tick = next_work(scheduler);
        struct call call = {.run = stops[i],
                            .on = stops[i] == run_close ? client : scheduler,
                            .cancel = ticklease_cancel_new()};
        block_in(&call);
        EVENTUALLY(ticklease_lease_is_stopping(tick));
        cancel_and_join(&call);
        CHECK(ticklease_lease_is_held(tick));
    }
}

static ticklease_status run_trigger(struct call *call) {
    usleep((useconds_t)call->on);
    return ticklease_cancel_trigger(call->cancel, NULL);
}

/* Cancels at a different moment of the caller's call in each round. */
static void cancel_soon(struct call *trigger, int round) {
    *trigger =
        (struct call){.run = run_trigger, .on = round * round, .cancel = ticklease_cancel_new()};
    launch(trigger);
}

TEST(an_acquire_that_is_cancelled_at_any_moment_leaks_no_grant) {
    ticklease_client client = client_of("a");
    ticklease_options options = options_of("ttl=10m");
    for (int round = 0; round < 60; round++) {
        struct call trigger;
        const char *key = format("k%d", round);
        ticklease_lease lease = 0;
        cancel_soon(&trigger, round);
        ticklease_status status =
            ticklease_acquire(client, &key, 1, options, trigger.cancel, &lease, NULL);
        SAME(status, lease ? TICKLEASE_OK : TICKLEASE_CANCELLED);
        FREE(lease);
        join(&trigger);
    }
    EVENTUALLY(is_free(client, "k"));
}

TEST(a_run_owed_that_is_cancelled_at_any_moment_loses_and_repeats_no_run) {
    ticklease_client client = client_of("a");
    for (int round = 0; round < 60; round++) {
        struct call trigger;
        char name[16];
        sprintf(name, "job%d", round);
        ticklease_job job = job_of(client, name, "cron=-");
        request_runs(client, name, 3);
        int runs = 0;
        cancel_soon(&trigger, round * 2);
        ticklease_status status =
            ticklease_job_run_owed(job, 0, count_run, &runs, trigger.cancel, NULL);
        SAME(status, runs ? TICKLEASE_OK : TICKLEASE_CANCELLED);
        join(&trigger);
        EVENTUALLY((ticklease_job_run_owed(job, 0, count_run, &runs, 0, NULL),
                    strcmp(status_field(client, name, "requested"), "0") == 0));
        SAME(runs, 3);
    }
}

TEST(a_try_run_that_is_cancelled_at_any_moment_uses_up_no_tick) {
    ticklease_client client = client_of("a");
    for (int round = 0; round < 60; round++) {
        struct call trigger;
        ticklease_job job = job_of(client, format("job%d", round), ONE_TICK);
        int runs = 0;
        cancel_soon(&trigger, round);
        ticklease_status status =
            ticklease_job_try_run(job, 0, count_run, &runs, trigger.cancel, NULL);
        SAME(status, runs ? TICKLEASE_OK : TICKLEASE_CANCELLED);
        join(&trigger);
        EVENTUALLY(runs ||
                   ticklease_job_try_run(job, 0, count_run, &runs, 0, NULL) == TICKLEASE_OK);
        SAME(runs, 1);
    }
}
