/* run_owed, and time that a test moves. */
#include "support.h"

#define FIRST_TICK "2027-01-01T03:00:00Z"
#define DAILY "cron=0+3+*+*+*"

enum { DAY_SECONDS = 86400 };

/* The time of the tick that comes so many days after the first. */
static int64_t day(int days) { return (1798772400LL + days * DAY_SECONDS) * 1000000; }

/* A daily job that ran on day 0, and is owed days 1 to 4. */
struct backlog {
    ticklease_client client;
    ticklease_job job;
    ticklease_cancel cancel;
    /* What the work does on day 2. */
    ticklease_work on_day_2;
    int runs;
    int64_t ticks[8];
};

static struct backlog backlog_of(ticklease_work on_day_2) {
    ticklease_client client = client_at_time("a", FIRST_TICK);
    ticklease_job job = job_of(client, "job", DAILY " catch_up=7d grace=10m");
    OK(ticklease_job_try_run, job, 0, count_run, &(int){0}, 0);
    OK(ticklease_advance, client, 4 * DAY_SECONDS + 60, 0);
    return (struct backlog){
        .client = client, .job = job, .cancel = ticklease_cancel_new(), .on_day_2 = on_day_2};
}

static const char *work_off(ticklease_lease tick, void *context) {
    struct backlog *backlog = context;
    CHECK(backlog->runs < (int)COUNT(backlog->ticks));
    int64_t at = backlog->ticks[backlog->runs++] = time_of(tick);
    return at == day(2) && backlog->on_day_2 ? backlog->on_day_2(tick, backlog) : NULL;
}

/* Calls run_owed, which must give `status` after running the days from `first` to `last`. */
static void expect_days(struct backlog *backlog, int64_t at, ticklease_status status, int first,
                        int last) {
    backlog->runs = 0;
    SAME(ticklease_job_run_owed(backlog->job, at, work_off, backlog, backlog->cancel, NULL),
         status);
    SAME(backlog->runs, last - first + 1);
    for (int i = 0; i < backlog->runs; i++) SAME(backlog->ticks[i], day(first + i));
}

TEST(run_owed_runs_the_backlog_in_order_and_then_gives_a_skip) {
    struct backlog backlog = backlog_of(NULL);
    expect_days(&backlog, 0, TICKLEASE_OK, 1, 4);
    CHECK(is_free(backlog.client, "job"));
    ticklease_error skip;
    SAME(ticklease_job_run_owed(backlog.job, 0, work_off, &backlog, 0, &skip),
         TICKLEASE_SKIP_ALREADY_RAN);
    SAME_TEXT(json_text(ticklease_error_details(skip), "next_at"), "2027-01-06T03:00:00Z");
    SAME(backlog.runs, 4);
}

TEST(run_owed_goes_no_further_than_its_fire_time) {
    struct backlog backlog = backlog_of(NULL);
    expect_days(&backlog, day(2) + 1, TICKLEASE_OK, 1, 2);
    SAME_TEXT(status_field(backlog.client, "job", "owed"), "2");
}

TEST(run_owed_skips_while_another_holds_the_job) {
    struct backlog backlog = backlog_of(NULL);
    lease_of(client_at_time("b", FIRST_TICK), "job", "");
    SAME(ticklease_job_run_owed(backlog.job, 0, work_off, &backlog, 0, NULL), TICKLEASE_SKIP_BUSY);
    SAME(backlog.runs, 0);
}

static const char *break_down(ticklease_lease tick, void *context) {
    (void)tick, (void)context;
    return "disk full";
}

TEST(run_owed_records_a_failure_and_stops_there) {
    struct backlog backlog = backlog_of(break_down);
    expect_days(&backlog, 0, TICKLEASE_OK, 1, 2);
    SAME_TEXT(history_field(backlog.client, "job", "0.error"), "disk full");
    expect_days(&backlog, 0, TICKLEASE_OK, 3, 4);
}

static const char *hand_over(ticklease_lease tick, void *context) {
    ((struct backlog *)context)->on_day_2 = NULL;
    OK(ticklease_lease_hand_over, tick);
    return NULL;
}

TEST(run_owed_stops_at_a_hand_over_and_the_next_call_starts_with_that_tick) {
    struct backlog backlog = backlog_of(hand_over);
    expect_days(&backlog, 0, TICKLEASE_OK, 1, 2);
    SAME_TEXT(history_field(backlog.client, "job", "0.outcome"), "handed_over");
    expect_days(&backlog, 0, TICKLEASE_OK, 2, 4);
}

static const char *cancel_the_call(ticklease_lease tick, void *context) {
    OK(ticklease_cancel_trigger, ((struct backlog *)context)->cancel);
    return ticklease_lease_is_cancelled(tick) ? "the run was cancelled" : NULL;
}

TEST(run_owed_ends_its_run_and_starts_no_other_once_it_is_cancelled) {
    struct backlog backlog = backlog_of(cancel_the_call);
    expect_days(&backlog, 0, TICKLEASE_OK, 1, 2);
    SAME_TEXT(history_field(backlog.client, "job", "0.outcome"), "success");
    backlog.cancel = 0;
    expect_days(&backlog, 0, TICKLEASE_OK, 3, 4);
}

static const char *hand_over_at_the_close(ticklease_lease tick, void *context) {
    ticklease_cancel in_the_background = ticklease_cancel_new_async(queue_of(), 0);
    SAME(ticklease_close(((struct backlog *)context)->client, in_the_background, NULL),
         TICKLEASE_PENDING);
    OK(ticklease_lease_wait_stopping, tick, -1, 0, NULL);
    return hand_over(tick, context);
}

TEST(closing_the_client_tells_the_work_of_run_owed_to_stop) {
    struct backlog backlog = backlog_of(hand_over_at_the_close);
    expect_days(&backlog, 0, TICKLEASE_OK, 1, 2);
    SAME_TEXT(history_field(client_at_time("b", FIRST_TICK), "job", "0.outcome"), "handed_over");
}

static const char *lose_the_lease(ticklease_lease tick, void *context) {
    ticklease_text holder;
    OK(ticklease_revoke, ((struct backlog *)context)->client, "job", true, 0, &holder);
    SAME(ticklease_lease_renew(tick, 0, 0, NULL), TICKLEASE_LEASE_LOST);
    return NULL;
}

TEST(run_owed_stops_at_a_lost_lease_and_says_so) {
    struct backlog backlog = backlog_of(lose_the_lease);
    expect_days(&backlog, 0, TICKLEASE_LEASE_LOST, 1, 2);
}

TEST(a_task_hands_out_the_owed_ticks_one_by_one_and_is_then_done) {
    struct backlog backlog = backlog_of(NULL);
    ticklease_task task;
    ticklease_lease tick;
    OK(ticklease_job_start_owed, backlog.job, 0, 0, &task);
    for (int days = 1; days <= 4; days++) {
        SAME(time_of(tick = next_work(task)), day(days));
        OK(ticklease_lease_finish, tick, NULL, 0, NULL);
    }
    SAME(ticklease_task_next(task, 0, &tick, NULL), TICKLEASE_DONE);
    OK(ticklease_job_start_owed, backlog.job, 0, 0, &task);
    SAME(ticklease_task_next(task, 0, &tick, NULL), TICKLEASE_SKIP_ALREADY_RAN);
}

static ticklease_status run_advance(struct call *call) {
    return ticklease_advance(call->on, 3 * DAY_SECONDS, call->cancel, NULL);
}

static ticklease_status run_job(struct call *call) {
    return ticklease_job_run(call->on, count_run, call->context, call->cancel, NULL);
}

TEST(advance_returns_once_a_loop_has_run_every_tick_on_the_way) {
    ticklease_client client = client_at_time("a", FIRST_TICK);
    int runs = 0;
    struct call loop = {.run = run_job,
                        .on = job_of(client, "job", DAILY),
                        .cancel = ticklease_cancel_new(),
                        .context = &runs};
    launch(&loop);
    EVENTUALLY(strcmp(status_field(client, "job", "schedule"), "null") != 0);
    OK(ticklease_advance, client, 30 * DAY_SECONDS, 0);
    SAME(__atomic_load_n(&runs, __ATOMIC_SEQ_CST), 30);
    SAME_TEXT(status_field(client, "job", "last_success.tick"), "2027-01-31T03:00:00Z");
    OK(ticklease_cancel_trigger, loop.cancel);
    SAME(join(&loop), TICKLEASE_OK);
}

TEST(one_thread_can_advance_in_the_background_and_do_the_work) {
    ticklease_client client = client_at_time("a", FIRST_TICK);
    ticklease_queue queue = queue_of();
    ticklease_task loop;
    ticklease_status status;
    ticklease_handle result;
    OK(ticklease_job_start, job_of(client, "job", DAILY), 0, &loop);
    SAME(ticklease_advance(client, 2 * DAY_SECONDS, ticklease_cancel_new_async(queue, 0), NULL),
         TICKLEASE_PENDING);
    for (int days = 1; days <= 2; days++) {
        ticklease_lease tick = next_work(loop);
        SAME(time_of(tick), day(days));
        SAME(ticklease_queue_next(queue, 0, NULL, &status, &result, NULL), TICKLEASE_EMPTY);
        OK(ticklease_lease_finish, tick, NULL, 0, NULL);
    }
    OK(ticklease_queue_next, queue, 30, NULL, &status, &result);
    SAME(status, TICKLEASE_OK);
}

TEST(an_advance_that_is_cancelled_leaves_the_time_at_the_work_that_it_waited_for) {
    ticklease_client client = client_at_time("a", FIRST_TICK);
    ticklease_job job = job_of(client, "job", DAILY);
    ticklease_task loop;
    OK(ticklease_job_start, job, 0, &loop);
    struct call advance = {.run = run_advance, .on = client, .cancel = ticklease_cancel_new()};
    launch(&advance);
    ticklease_lease tick = next_work(loop);
    OK(ticklease_cancel_trigger, advance.cancel);
    SAME(join(&advance), TICKLEASE_CANCELLED);
    OK(ticklease_lease_finish, tick, NULL, 0, NULL);
    OK(ticklease_advance, client, 0, 0);
    ticklease_text coming;
    OK(ticklease_job_ticks, job, 0, 1, 0, &coming);
    SAME_TEXT(take_text(coming), "[\"2027-01-03T03:00:00Z\"]");
}

TEST(advance_says_how_to_get_a_store_whose_time_moves_and_refuses_a_closed_client) {
    ticklease_error error;
    SAME(ticklease_advance(client_of("a"), 1, 0, &error), TICKLEASE_UNSUPPORTED);
    CONTAINS(ticklease_error_message(error), "memory://NAME?now=");
    ticklease_client client = client_at_time("a", FIRST_TICK);
    OK(ticklease_close, client, 0);
    SAME(ticklease_advance(client, 1, 0, NULL), TICKLEASE_CLOSED);
}
