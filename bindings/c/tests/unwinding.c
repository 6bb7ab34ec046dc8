/* pthread_cancel, pthread_exit and C++ exceptions: the host survives, and no grant leaks. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

#include "exceptions.h"
#include "functions.h"
#include "mock.h"

static bool is_cancellation_point(const struct function *f) {
    const char *points =
        " try_acquire acquire job_try_run job_run job_try_tick job_force_tick"
        " job_run_owed job_wait_tick task_next queue_next ledger_admit lease_wait_lost"
        " lease_wait_stopping lease_wait_cancelled probe_wait_cancelled pool_next loan_next"
        " semaphore_try_acquire semaphore_acquire ";
    return strstr(points, format(" %s ", f->name + strlen("ticklease_")));
}

/* Joins the thread, and says whether a cancellation ended it. */
static bool ends_cancelled(struct call *call) {
    void *value;
    struct timespec limit = {.tv_sec = time(NULL) + 30};
    if (pthread_timedjoin_np(call->thread, &value, &limit) != 0) FAIL("the thread never ended");
    return value == PTHREAD_CANCELED;
}

static void cancel_thread(struct call *call) {
    SAME(pthread_cancel(call->thread), 0);
    CHECK(ends_cancelled(call));
}

static ticklease_client client_at(int port, const char *settings) {
    ticklease_client client;
    OK(ticklease_connect, format("redis://127.0.0.1:%d", port), options_of(settings), 0, &client);
    return client;
}

/* Sets `result` if the function returns. */
static ticklease_status run_function(struct call *call) {
    call->status = functions[call->on].call(call->context);
    call->result = true;
    pthread_testcancel();
    return call->status;
}

static ticklease_status run_function_cancelled(struct call *call) {
    pthread_cancel(pthread_self());
    return run_function(call);
}

TEST(a_pending_cancellation_ends_a_cancellation_point_and_outlasts_any_other_function) {
    /* It makes a client for each function, which is slow on a server. */
    unsetenv("TICKLEASE_TEST_URL");
    EACH_FUNCTION(f) {
        new_namespace();
        struct arguments a = good_arguments();
        *a.made = 0;
        struct call call = {.run = run_function_cancelled, .on = f - functions, .context = &a};
        launch(&call);
        CHECK(ends_cancelled(&call));
        SAME(call.result, !is_cancellation_point(f));
        /* It may be a task, whose work the close would wait for. */
        FREE(*a.made);
        OK(ticklease_close, a.client, 0);
    }
}

static ticklease_status run_log_next(struct call *call) {
    while (ticklease_log_next(600, NULL, &call->result) == TICKLEASE_OK) FREE(call->result);
    return TICKLEASE_EMPTY;
}

static ticklease_status run_log_next_json(struct call *call) {
    while (ticklease_log_next_json(600, NULL, &call->result) == TICKLEASE_OK) FREE(call->result);
    return TICKLEASE_EMPTY;
}

TEST(a_thread_that_waits_for_ever_can_be_cancelled_and_joined) {
    struct arguments a = good_arguments();
    lease_of(a.client, "k", "");
    struct call calls[16] = {{.run = run_log_next}, {.run = run_log_next_json}};
    size_t count = 2;
    EACH_FUNCTION(f) {
        bool is_try = strstr(f->name, "_try_") || strstr(f->name, "_force_") ||
                      strstr(f->name, "_owed") || takes(f, "ledger") || takes(f, "loan") ||
                      takes(f, "semaphore");
        if (!is_cancellation_point(f) || is_try) continue;
        calls[count++] = (struct call){.run = run_function, .on = f - functions, .context = &a};
    }
    SAME(count, 12);
    for (size_t i = 0; i < count; i++) block_in(&calls[i]);
    for (size_t i = 0; i < count; i++) SAME(pthread_cancel(calls[i].thread), 0);
    for (size_t i = 0; i < count; i++) {
        about = i < 2 ? "the log" : functions[calls[i].on].name;
        CHECK(ends_cancelled(&calls[i]));
    }
}

TEST(a_thread_that_waits_for_a_grant_from_a_silent_store_can_be_cancelled) {
    int port = mock_start(ANSWER);
    EACH_FUNCTION(f) {
        if (f->kind != ASKS || !is_cancellation_point(f)) continue;
        mock_behave(ANSWER);
        struct arguments a = local_arguments(client_at(port, "timeout=10m"));
        mock_behave(STAY_SILENT);
        int before = mock_unanswered();
        struct call call = {.run = run_function, .on = f - functions, .context = &a};
        launch(&call);
        EVENTUALLY(mock_unanswered() > before);
        cancel_thread(&call);
        CHECK(!call.result);
    }
}

static ticklease_status run_pause(struct call *call) {
    call->status = ticklease_pause(call->on, "job", call->cancel, NULL);
    pthread_testcancel();
    return TICKLEASE_OK;
}

TEST(a_cancellation_during_another_call_takes_effect_after_it) {
    struct call call = {.run = run_pause,
                        .on = client_at(mock_start(ANSWER), "timeout=10m"),
                        .cancel = ticklease_cancel_new()};
    mock_behave(STAY_SILENT);
    launch(&call);
    EVENTUALLY(mock_unanswered() > 0);
    SAME(pthread_cancel(call.thread), 0);
    OK(ticklease_cancel_trigger, call.cancel);
    CHECK(ends_cancelled(&call));
    SAME(call.status, TICKLEASE_CANCELLED);
}

static ticklease_status run_acquire_uncancellable(struct call *call) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_cancel(pthread_self());
    ticklease_status status = run_acquire(call);
    ticklease_lease_release(call->result, 0, NULL, NULL);
    pthread_testcancel();
    return status;
}

TEST(a_thread_that_has_disabled_cancellation_is_not_cancelled) {
    struct call call = {.run = run_acquire_uncancellable, .on = client_of("a"), .status = -1};
    launch(&call);
    CHECK(!ends_cancelled(&call));
    SAME(call.status, TICKLEASE_OK);
}

TEST(a_grant_that_comes_after_the_cancellation_is_given_back) {
    ticklease_client holder = client_of("a");
    ticklease_lease lease = lease_of(holder, "k", "");
    struct call call = {.run = run_acquire, .on = client_of("b")};
    block_in(&call);
    SAME(pthread_cancel(call.thread), 0);
    OK(ticklease_lease_release, lease, 0, NULL);
    CHECK(ends_cancelled(&call));
    SAME(call.result, 0);
    EVENTUALLY(is_free(holder, "k"));
}

static ticklease_status run_queue_next(struct call *call) {
    return ticklease_queue_next(call->on, -1, NULL, NULL, &call->result, NULL);
}

TEST(an_event_that_comes_after_the_cancellation_stays_in_its_queue) {
    ticklease_client client = client_of("a");
    struct call call = {.run = run_queue_next, .on = queue_of()};
    block_in(&call);
    SAME(pthread_cancel(call.thread), 0);
    OK(ticklease_try_acquire_async, client, (const char *[]){"k"}, 1, 0, 0, call.on, 0);
    CHECK(ends_cancelled(&call));
    OK(ticklease_queue_next, call.on, 30, NULL, NULL, &call.result);
    CHECK(ticklease_lease_is_held(call.result));
}

/* It has no cleanup handler, as nothing between the grant and its release is a cancellation point.
 */
static ticklease_status run_churn(struct call *call) {
    ticklease_options options = options_of("ttl=10m");
    for (;;) {
        const char *key = "k";
        ticklease_lease lease;
        OK(ticklease_acquire, call->on, &key, 1, options, 0, &lease);
        OK(ticklease_lease_save_checkpoint, lease, "1", 1, 0);
        CHECK(ticklease_lease_is_held(lease));
        OK(ticklease_lease_release, lease, 0, NULL);
        FREE(lease);
    }
    return TICKLEASE_OK;
}

TEST(a_thread_that_takes_and_releases_a_key_leaks_no_grant_whenever_it_is_cancelled) {
    ticklease_client client = client_of("a");
    for (int round = 0; round < 40; round++) {
        struct call call = {.run = run_churn, .on = client};
        launch(&call);
        usleep(round * round * 5);
        cancel_thread(&call);
        EVENTUALLY(is_free(client, "k"));
    }
}

static ticklease_status run_try_run(struct call *call) {
    return ticklease_job_try_run(call->on, 0, count_run, call->context, 0, NULL);
}

TEST(a_try_run_uses_up_no_tick_whenever_its_thread_is_cancelled) {
    ticklease_client client = client_of("a");
    for (int round = 0; round < 40; round++) {
        int runs = 0;
        ticklease_job job = job_of(client, format("job%d", round), ONE_TICK);
        struct call call = {.run = run_try_run, .on = job, .context = &runs};
        launch(&call);
        usleep(round * round);
        pthread_cancel(call.thread);
        CHECK(ends_cancelled(&call) == !runs);
        EVENTUALLY(runs || run_try_run(&call) == TICKLEASE_OK);
        SAME(runs, 1);
    }
}

static ticklease_status run_owed(struct call *call) {
    return ticklease_job_run_owed(call->on, 0, count_run, call->context, 0, NULL);
}

TEST(run_owed_loses_and_repeats_no_run_whenever_its_thread_is_cancelled) {
    ticklease_client client = client_of("a");
    for (int round = 0; round < 40; round++) {
        char name[16];
        sprintf(name, "job%d", round);
        int runs = 0;
        struct call call = {
            .run = run_owed, .on = job_of(client, name, "cron=-"), .context = &runs};
        request_runs(client, name, 3);
        launch(&call);
        usleep(round * round * 5);
        pthread_cancel(call.thread);
        CHECK(ends_cancelled(&call) || runs == 3);
        EVENTUALLY((run_owed(&call), strcmp(status_field(client, name, "requested"), "0") == 0));
        SAME(runs, 3);
    }
}

enum way_out { CANCELLATION, THREAD_EXIT, EXCEPTION };
enum runner { TRY_RUN, RUN_OWED, LOOP };

struct leaving {
    enum way_out way;
    enum runner runner;
    ticklease_job job;
    ticklease_lease tick;
};

static const char *leave(ticklease_lease tick, void *context) {
    struct leaving *leaving = context;
    __atomic_store_n(&leaving->tick, tick, __ATOMIC_SEQ_CST);
    if (leaving->way == THREAD_EXIT) pthread_exit(NULL);
    if (leaving->way == EXCEPTION) throw_number(7);
    ticklease_lease_wait_lost(tick, -1, 0, NULL, NULL);
    return NULL;
}

static void run_job(void *context) {
    struct leaving *leaving = context;
    if (leaving->runner == LOOP) ticklease_job_run(leaving->job, leave, leaving, 0, NULL);
    else if (leaving->runner == RUN_OWED)
        ticklease_job_run_owed(leaving->job, 0, leave, leaving, 0, NULL);
    else ticklease_job_try_run(leaving->job, 0, leave, leaving, 0, NULL);
    FAIL("the call returned");
}

static ticklease_status run_leaving(struct call *call) {
    return catch_number(run_job, call->context);
}

static void leave_work_by(enum way_out way) {
    ticklease_client client = client_of("a");
    const char *names[] = {[TRY_RUN] = "once", [RUN_OWED] = "owed", [LOOP] = "loop"};
    for (enum runner runner = TRY_RUN; runner <= LOOP; runner++) {
        const char *name = about = names[runner];
        struct leaving leaving = {
            way, runner, job_of(client, name, ONE_TICK " run_on_start=true ttl=10m attempts=2"), 0};
        struct call call = {.run = run_leaving, .context = &leaving};
        launch(&call);
        EVENTUALLY(__atomic_load_n(&leaving.tick, __ATOMIC_SEQ_CST));
        if (way == CANCELLATION) cancel_thread(&call);
        else SAME(join(&call), way == EXCEPTION ? 7 : 0);
        SAME(ticklease_free(leaving.tick), TICKLEASE_INVALID_ARGUMENT);
        SAME_TEXT(status_field(client, name, "last_run.outcome"), "failure");
        CONTAINS(status_field(client, name, "last_run.error"), "did not return");
        CHECK(is_free(client, name));
        if (runner == TRY_RUN) continue;
        /* A task that went on would have taken this attempt. */
        uint32_t attempt;
        OK(ticklease_job_wait_tick, leaving.job, 0, &leaving.tick);
        OK(ticklease_lease_tick, leaving.tick, NULL, &attempt);
        SAME(attempt, 2);
    }
}

TEST(work_whose_thread_is_cancelled_is_a_failure_and_frees_its_key) { leave_work_by(CANCELLATION); }

TEST(work_that_calls_pthread_exit_is_a_failure_and_frees_its_key) { leave_work_by(THREAD_EXIT); }

TEST(work_that_throws_is_a_failure_and_the_caller_gets_the_exception) { leave_work_by(EXCEPTION); }

static ticklease_status run_fork_cancelled(struct call *call) {
    pthread_cancel(pthread_self());
    pid_t child = fork();
    if (child == 0) _exit(0);
    call->result = child;
    pthread_testcancel();
    return TICKLEASE_OK;
}

TEST(a_thread_with_a_pending_cancellation_can_fork) {
    client_at(mock_start(ANSWER), "");
    struct call call = {.run = run_fork_cancelled};
    launch(&call);
    CHECK(ends_cancelled(&call));
    int status;
    SAME(wait(&status), call.result);
    SAME(status, 0);
}
