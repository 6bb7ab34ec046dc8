/* try_run, loops, the scheduler and elections. */
#include <time.h>

#include "support.h"

#define AT_ONCE ONE_TICK " run_on_start=true"

static ticklease_task loop_of(ticklease_client client, const char *settings) {
    ticklease_task loop;
    OK(ticklease_job_start, job_of(client, "job", settings), 0, &loop);
    return loop;
}

static const char *outcome(ticklease_client client) {
    return status_field(client, "job", "last_run.outcome");
}

static const char *keep_and_fail(ticklease_lease tick, void *kept) {
    CHECK(ticklease_lease_is_held(tick));
    *(ticklease_lease *)kept = tick;
    OK(ticklease_lease_save_checkpoint, tick, "a\0\xff", 3, 0);
    return "disk full";
}

TEST(try_run_lends_its_tick_and_records_the_failure) {
    ticklease_client client = client_of("a");
    ticklease_job job = job_of(client, "job", ONE_TICK);
    ticklease_lease tick = 0;
    OK(ticklease_job_try_run, job, 0, keep_and_fail, &tick, 0);
    SAME(ticklease_free(tick), TICKLEASE_INVALID_ARGUMENT);
    SAME_TEXT(status_field(client, "job", "last_run.error"), "disk full");

    ticklease_text checkpoint;
    OK(ticklease_job_force_tick, job, 0, &tick);
    OK(ticklease_lease_checkpoint, tick, &checkpoint);
    SAME(ticklease_text_length(checkpoint), 3);
    SAME(memcmp(ticklease_text_data(checkpoint), "a\0\xff", 4), 0);
}

static const char *lose_the_lease(ticklease_lease tick, void *client) {
    ticklease_text holder;
    OK(ticklease_revoke, *(ticklease_client *)client, "job", true, 0, &holder);
    EVENTUALLY(ticklease_lease_is_cancelled(tick));
    return NULL;
}

TEST(try_run_tells_its_work_and_its_caller_of_a_loss) {
    ticklease_client client = client_of("a");
    ticklease_job job = job_of(client, "job", ONE_TICK " ttl=4");
    SAME(ticklease_job_try_run(job, 0, lose_the_lease, &client, 0, NULL), TICKLEASE_LEASE_LOST);
}

TEST(a_fire_time_names_its_tick_in_microseconds) {
    ticklease_job job = job_of(client_of("a"), "job", ONE_TICK);
    int64_t period = 3000 * 86400LL * 1000000, fired = time(NULL) * 1000000LL, at;
    ticklease_lease tick;
    ticklease_error skip;
    SAME(ticklease_job_try_tick(job, fired - period, 0, &tick, &skip), TICKLEASE_SKIP_NOT_DUE);
    SAME_TEXT(json_text(ticklease_error_details(skip), "reason"), "not_due");
    SAME(ticklease_job_try_tick(job, fired + period, 0, &tick, NULL), TICKLEASE_CLOCK_SKEW);
    OK(ticklease_job_try_tick, job, fired, 0, &tick);
    OK(ticklease_lease_tick, tick, &at, NULL);
    SAME(at, fired - fired % period);
}

TEST(a_freed_tick_is_abandoned_and_one_left_to_expire_is_lost) {
    ticklease_client client = client_of("a");
    ticklease_job job = job_of(client, "job", ONE_TICK " ttl=3 attempts=2");
    ticklease_lease tick;
    OK(ticklease_job_try_tick, job, 0, 0, &tick);
    FREE(tick);
    EVENTUALLY(strcmp(outcome(client), "abandoned") == 0);
    OK(ticklease_job_try_tick, job, 0, 0, &tick);
    OK(ticklease_lease_let_expire, tick, NULL);
    FREE(tick);
    EVENTUALLY(strcmp(outcome(client), "lost") == 0);
    OK(ticklease_delete_job, client, "job", 0);
    SAME_TEXT(status_field(client, "job", ""), "null");
}

TEST(abandoning_a_tick_records_it_before_it_returns) {
    ticklease_client client = client_of("a");
    ticklease_lease tick;
    bool was_held = false;
    OK(ticklease_job_try_tick, job_of(client, "job", ONE_TICK), 0, 0, &tick);
    OK(ticklease_lease_abandon, tick, 0, &was_held);
    CHECK(was_held);
    SAME_TEXT(outcome(client), "abandoned");
}

/* The first run fails, and the second lasts until it is told to stop. */
static const char *fail_then_wait(ticklease_lease tick, void *runs) {
    if (__atomic_add_fetch((int *)runs, 1, __ATOMIC_SEQ_CST) == 1) return "broken";
    OK(ticklease_lease_wait_stopping, tick, -1, 0, NULL);
    return ticklease_lease_is_cancelled(tick) ? "it had no grace" : NULL;
}

static ticklease_status run_job(struct call *call) {
    return ticklease_job_run(call->on, fail_then_wait, call->context, call->cancel, NULL);
}

TEST(job_run_goes_on_after_a_failure_until_it_is_cancelled_or_its_client_is_closed) {
    for (int closes = 0; closes < 2; closes++) {
        new_namespace();
        ticklease_client client = client_of("a");
        int runs = 0;
        struct call call = {.run = run_job,
                            .on = job_of(client, "job", "every=0.1 grace=10m"),
                            .cancel = ticklease_cancel_new(),
                            .context = &runs};
        launch(&call);
        EVENTUALLY(__atomic_load_n(&runs, __ATOMIC_SEQ_CST) == 2);
        if (closes) OK(ticklease_close, client, 0);
        else OK(ticklease_cancel_trigger, call.cancel);
        SAME(join(&call), TICKLEASE_OK);
        SAME_TEXT(outcome(client_of("b")), "success");
        SAME(runs, 2);
    }
}

struct history {
    int count;
    int64_t ticks[1000];
};

static ticklease_status run_worker(struct call *call) {
    struct history *history = call->context;
    while (run_task_next(call) == TICKLEASE_OK) {
        int index = __atomic_fetch_add(&history->count, 1, __ATOMIC_SEQ_CST);
        OK(ticklease_lease_tick, call->result, &history->ticks[index], NULL);
        OK(ticklease_lease_finish, call->result, NULL, 0, NULL);
        FREE(call->result);
    }
    return run_task_next(call);
}

TEST(the_loops_of_two_clients_with_two_threads_each_run_no_tick_twice) {
    struct history history = {0};
    ticklease_task loops[] = {loop_of(client_of("a"), "every=0.1"),
                              loop_of(client_of("b"), "every=0.1")};
    struct call workers[4];
    for (size_t i = 0; i < COUNT(workers); i++) {
        workers[i] = (struct call){.run = run_worker, .on = loops[i % 2], .context = &history};
        launch(&workers[i]);
    }
    EVENTUALLY(__atomic_load_n(&history.count, __ATOMIC_SEQ_CST) >= 10);
    for (size_t i = 0; i < COUNT(loops); i++) OK(ticklease_task_stop, loops[i], 0);
    for (size_t i = 0; i < COUNT(workers); i++) SAME(join(&workers[i]), TICKLEASE_DONE);
    for (int i = 1; i < history.count; i++) CHECK(history.ticks[i - 1] < history.ticks[i]);
}

TEST(a_stop_waits_for_the_work_and_records_its_outcome) {
    for (int is_loop = 0; is_loop < 2; is_loop++) {
        about = is_loop ? "a loop" : "one try";
        new_namespace();
        ticklease_client client = client_of("a");
        ticklease_job job = job_of(client, "job", AT_ONCE " grace=10m");
        struct call stop = {.run = run_task_stop};
        if (is_loop) OK(ticklease_job_start, job, 0, &stop.on);
        else OK(ticklease_job_start_once, job, 0, 0, &stop.on);
        ticklease_lease tick = next_work(stop.on);
        CHECK(!ticklease_lease_is_stopping(tick));
        block_in(&stop);
        if (is_loop) OK(ticklease_lease_wait_stopping, tick, -1, 0, NULL);
        CHECK(!ticklease_lease_is_cancelled(tick));
        OK(ticklease_lease_finish, tick, NULL, 0, NULL);
        SAME(join(&stop), TICKLEASE_OK);
        SAME_TEXT(outcome(client), "success");
        CHECK(is_free(client, "job"));
    }
}

TEST(a_stop_times_out_on_work_that_does_not_end_and_leaves_its_key_held) {
    ticklease_client client = client_of("a");
    ticklease_task loop = loop_of(client, AT_ONCE " grace=0.01 ttl=10m");
    ticklease_lease tick = next_work(loop);
    SAME(ticklease_task_stop(loop, 0, NULL), TICKLEASE_TIMEOUT);
    CHECK(ticklease_lease_is_cancelled(tick));
    SAME_TEXT(holder_of(client, "job"), "a");
}

TEST(work_that_is_freed_unfinished_is_no_success_and_the_loop_goes_on) {
    ticklease_client client = client_of("a");
    ticklease_task loop = loop_of(client, AT_ONCE " attempts=2");
    FREE(next_work(loop));
    uint32_t attempt;
    OK(ticklease_lease_tick, next_work(loop), NULL, &attempt);
    SAME(attempt, 2);
}

TEST(a_scheduler_runs_its_jobs_within_its_limit) {
    ticklease_client client = client_of("a");
    ticklease_task scheduler = scheduler_of(client, 2);
    for (int i = 0; i < 5; i++) {
        ticklease_job job = job_of(client, format("job%d", i), AT_ONCE);
        OK(ticklease_scheduler_add, scheduler, job, 0);
        SAME(ticklease_scheduler_add(scheduler, job, 0, NULL), TICKLEASE_INVALID_ARGUMENT);
        FREE(job);
    }
    int seen = 0;
    ticklease_lease earlier = 0;
    ticklease_text text;
    for (int i = 0; i < 5; i++) {
        ticklease_lease tick = next_work(scheduler);
        OK(ticklease_lease_key, tick, &text);
        seen |= 1 << atoi(take_text(text) + strlen("job"));
        OK(ticklease_holders, client, "job", NULL, 0, 0, &text);
        CHECK(!json_find(take_text(text), "items.2"));
        if (earlier) OK(ticklease_lease_finish, earlier, NULL, 0, NULL);
        earlier = tick;
    }
    OK(ticklease_lease_finish, earlier, NULL, 0, NULL);
    SAME(seen, 0x1f);
    OK(ticklease_task_stop, scheduler, 0);
    SAME(ticklease_scheduler_add(scheduler, job_of(client, "late", ONE_TICK), 0, NULL),
         TICKLEASE_CLOSED);
}

TEST(a_scheduler_lists_its_jobs_by_page_and_removes_them) {
    ticklease_client client = client_of("a");
    ticklease_task scheduler = scheduler_of(client, 1);
    for (int i = 0; i < 4; i++)
        OK(ticklease_scheduler_add, scheduler, job_of(client, format("j%d", i), ONE_TICK), 0);
    bool was_there;
    OK(ticklease_scheduler_remove, scheduler, "j1", 0, &was_there);
    CHECK(was_there);
    OK(ticklease_scheduler_remove, scheduler, "j1", 0, &was_there);
    CHECK(!was_there);
    ticklease_text json;
    OK(ticklease_scheduler_names, scheduler, NULL, 2, 0, &json);
    const char *page = take_text(json);
    SAME_TEXT(json_text(page, "items"), "[\"j0\",\"j2\"]");
    OK(ticklease_scheduler_names, scheduler, json_text(page, "next"), 2, 0, &json);
    SAME_TEXT(take_text(json), "{\"items\":[\"j3\"],\"next\":null}");
    SAME(ticklease_scheduler_names(loop_of(client, ONE_TICK), NULL, 0, 0, &json, NULL),
         TICKLEASE_INVALID_ARGUMENT);
}

static ticklease_task candidate_of(ticklease_client client, ticklease_election *election) {
    ticklease_task task;
    OK(ticklease_election_new, client, "election", options_of("grace=10m"), election);
    OK(ticklease_election_start, *election, 0, &task);
    return task;
}

TEST(a_leader_that_finishes_with_a_success_keeps_the_lead_however_often_it_says_so) {
    ticklease_election election;
    ticklease_lease term = next_work(candidate_of(client_of("a"), &election));
    OK(ticklease_lease_finish, term, NULL, 0, NULL);
    OK(ticklease_lease_finish, term, NULL, 0, NULL);
    OK(ticklease_lease_renew, term, 0, 0);
    FREE(term);
    CHECK(ticklease_election_is_leader(election));
}

TEST(a_stop_does_not_wait_for_a_term_that_nobody_took) {
    ticklease_election election;
    struct call stop = {.run = run_task_stop, .on = candidate_of(client_of("a"), &election)};
    EVENTUALLY(ticklease_election_is_leader(election));
    launch(&stop);
    SAME(join(&stop), TICKLEASE_OK);
    CHECK(!ticklease_election_is_leader(election));
}

TEST(a_leader_that_fails_steps_down_and_stands_again) {
    ticklease_election election;
    ticklease_task task = candidate_of(client_of("a"), &election);
    ticklease_lease first = next_work(task);
    OK(ticklease_lease_finish, first, "broken", 0, NULL);
    CHECK(ticklease_lease_is_held(next_work(task)));
    CHECK(!ticklease_lease_is_held(first));
}
