/* Closing and freeing while other threads are in calls. */
#include "support.h"

TEST(closing_a_client_ends_the_calls_of_other_threads) {
    lease_of(client_of("b"), "k", "");
    ticklease_client client = client_of("a");
    ticklease_task loop;
    OK(ticklease_job_start, job_of(client, "loop", ONE_TICK), 0, &loop);
    struct call calls[] = {
        {.run = run_acquire, .on = client},
        {.run = run_wait_tick, .on = job_of(client, "job", ONE_TICK)},
        {.run = run_wait_lost, .on = lease_of(client, "mine", "")},
        {.run = run_task_next, .on = loop},
    };
    for (size_t i = 0; i < COUNT(calls); i++) block_in(&calls[i]);
    OK(ticklease_close, client, 0);
    SAME(join(&calls[0]), TICKLEASE_CLOSED);
    SAME(join(&calls[1]), TICKLEASE_CLOSED);
    SAME(join(&calls[2]), TICKLEASE_OK);
    SAME(join(&calls[3]), TICKLEASE_DONE);
}

TEST(a_call_outlives_the_handles_that_it_was_given) {
    ticklease_lease held = lease_of(client_of("b"), "k", "");
    struct call call = {.run = run_acquire, .on = client_of("a"), .cancel = ticklease_cancel_new()};
    block_in(&call);
    FREE(call.on);
    FREE(call.cancel);
    FREE(held);
    SAME(join(&call), TICKLEASE_OK);
    OK(ticklease_lease_renew, call.result, 0, 0);
}

TEST(freeing_a_task_stops_it_though_a_thread_waits_on_it) {
    struct call call = {.run = run_task_next};
    OK(ticklease_job_start, job_of(client_of("a"), "job", ONE_TICK), 0, &call.on);
    block_in(&call);
    FREE(call.on);
    SAME(join(&call), TICKLEASE_DONE);
}

TEST(freeing_a_lease_releases_it_though_a_thread_waits_on_it) {
    ticklease_client client = client_of("a");
    struct call call = {.run = run_wait_lost, .on = lease_of(client, "k", "ttl=10m")};
    block_in(&call);
    FREE(call.on);
    SAME(join(&call), TICKLEASE_OK);
    EVENTUALLY(is_free(client, "k"));
}

static ticklease_status run_free_all(struct call *call) {
    for (const ticklease_handle *handle = call->context; *handle; handle++) {
        ticklease_options_set_text(*handle, "label", "in use", NULL);
        call->result += ticklease_free(*handle) == TICKLEASE_OK;
    }
    return TICKLEASE_OK;
}

TEST(of_the_threads_that_free_a_handle_exactly_one_succeeds) {
    static ticklease_handle handles[20001];
    for (size_t i = 0; i < COUNT(handles) - 1; i++) handles[i] = ticklease_options_new();
    struct call calls[4];
    size_t freed = 0;
    for (size_t i = 0; i < COUNT(calls); i++) {
        calls[i] = (struct call){.run = run_free_all, .context = handles};
        launch(&calls[i]);
    }
    for (size_t i = 0; i < COUNT(calls); i++) join(&calls[i]), freed += calls[i].result;
    SAME(freed, COUNT(handles) - 1);
}

static ticklease_status run_until_refused(struct call *call) {
    for (;;) {
        ticklease_status status = run_acquire(call);
        if (status != TICKLEASE_OK) return status;
        count_run(call->result, call->context);
        FREE(call->result);
    }
}

TEST(closing_and_freeing_a_busy_client_leaves_nothing_held) {
    ticklease_client observer = client_of("b");
    for (int round = 0; round < 5; round++) {
        ticklease_client client = client_of("a");
        struct call calls[4];
        int grants = 0;
        for (size_t i = 0; i < COUNT(calls); i++) {
            calls[i] = (struct call){.run = run_until_refused, .on = client, .context = &grants};
            launch(&calls[i]);
        }
        EVENTUALLY(__atomic_load_n(&grants, __ATOMIC_SEQ_CST) >= 8);
        OK(ticklease_close, client, 0);
        FREE(client);
        for (size_t i = 0; i < COUNT(calls); i++) {
            if (join(&calls[i]) != TICKLEASE_CLOSED)
                SAME(calls[i].status, TICKLEASE_INVALID_ARGUMENT);
        }
        SAME_TEXT(holder_of(observer, "k"), "null");
    }
}
