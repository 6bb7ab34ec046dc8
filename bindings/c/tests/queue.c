/* Long waits as events. */
#include <poll.h>

#include "functions.h"

struct event {
    uint64_t tag;
    ticklease_status status;
    ticklease_handle result;
};

static struct event next_event(ticklease_queue queue) {
    struct event event;
    OK(ticklease_queue_next, queue, 30, &event.tag, &event.status, &event.result);
    return event;
}

static ticklease_handle expect_event(ticklease_queue queue, uint64_t tag, ticklease_status status) {
    struct event event = next_event(queue);
    SAME(event.tag, tag);
    SAME(event.status, status);
    return event.result;
}

static bool is_empty(ticklease_queue queue) {
    ticklease_handle result;
    return ticklease_queue_next(queue, 0.02, NULL, NULL, &result, NULL) == TICKLEASE_EMPTY;
}

static bool is_readable(ticklease_queue queue, int wait_ms) {
    struct pollfd descriptor = {.events = POLLIN};
    OK(ticklease_queue_fd, queue, &descriptor.fd);
    return poll(&descriptor, 1, wait_ms) == 1 && descriptor.revents == POLLIN;
}

static void acquire_async(ticklease_client client, const char *key, const char *settings,
                          ticklease_queue queue, uint64_t tag) {
    ticklease_options options = options_of(settings);
    OK(ticklease_acquire_async, client, &key, 1, options, 0, queue, tag);
    FREE(options);
}

TEST(a_key_comes_as_an_event_once_it_is_released) {
    ticklease_lease held = lease_of(client_of("b"), "k", "");
    ticklease_client client = client_of("a");
    ticklease_queue queue = queue_of();
    acquire_async(client, "k", "wait=0.05", queue, 1);
    CONTAINS(ticklease_error_message(expect_event(queue, 1, TICKLEASE_BUSY)), "held by \"b\"");
    acquire_async(client, "k", "", queue, UINT64_MAX);
    CHECK(is_empty(queue));
    FREE(held);
    CHECK(ticklease_lease_is_held(expect_event(queue, UINT64_MAX, TICKLEASE_OK)));
    SAME_TEXT(holder_of(client, "k"), "a");
}

TEST(a_tick_a_skip_and_a_tasks_work_come_as_events) {
    ticklease_client client = client_of("a");
    ticklease_queue queue = queue_of();
    int64_t at;
    OK(ticklease_job_wait_tick_async, job_of(client, "often", "every=0.25"), 0, queue, 1);
    OK(ticklease_lease_tick, expect_event(queue, 1, TICKLEASE_OK), &at, NULL);
    CHECK(at > 0 && at % 250000 == 0);

    ticklease_job job = job_of(client, "once", ONE_TICK);
    ticklease_task task;
    OK(ticklease_job_start_once, job, 0, 0, &task);
    OK(ticklease_task_next_async, task, 0, queue, 2);
    ticklease_lease tick = expect_event(queue, 2, TICKLEASE_OK);
    OK(ticklease_job_try_tick_async, job, 0, 0, queue, 3);
    ticklease_error skip = expect_event(queue, 3, TICKLEASE_SKIP_BUSY);
    SAME_TEXT(json_text(ticklease_error_details(skip), "holder.owner"), "a");
    OK(ticklease_task_next_async, task, 0, queue, 4);
    OK(ticklease_lease_finish, tick, NULL, 0, NULL);
    expect_event(queue, 4, TICKLEASE_DONE);
}

TEST(a_loss_comes_as_an_event) {
    ticklease_lease lease = lease_of(client_of("a"), "k", "ttl=4");
    ticklease_queue queue = queue_of();
    OK(ticklease_lease_wait_lost_async, lease, 0, queue, 1);
    CHECK(is_empty(queue));
    ticklease_text holder;
    OK(ticklease_revoke, client_of("b"), "k", false, 0, &holder);
    SAME(expect_event(queue, 1, TICKLEASE_OK), 0);
    SAME(ticklease_lease_ensure_held(lease, NULL), TICKLEASE_LEASE_LOST);
}

TEST(a_stop_comes_as_an_event_and_then_the_end_of_its_grace) {
    ticklease_queue queue = queue_of();
    ticklease_task loop;
    OK(ticklease_job_start, job_of(client_of("a"), "job", ONE_TICK " run_on_start=true grace=1"), 0,
       &loop);
    ticklease_lease tick = next_work(loop);
    OK(ticklease_lease_wait_cancelled_async, tick, 0, queue, 2);
    OK(ticklease_lease_wait_stopping_async, tick, 0, queue, 1);
    CHECK(is_empty(queue));
    FREE(loop);
    expect_event(queue, 1, TICKLEASE_OK);
    expect_event(queue, 2, TICKLEASE_OK);
    CHECK(ticklease_lease_is_cancelled(tick));
}

TEST(the_descriptor_is_readable_exactly_while_there_are_events) {
    ticklease_client client = client_of("a");
    ticklease_queue queue = queue_of();
    for (int round = 0; round < 3; round++) {
        CHECK(!is_readable(queue, 0));
        for (int i = 0; i < 10; i++)
            acquire_async(client, format("k%d-%d", round, i), "", queue, i);
        for (int i = 0; i < 10; i++) {
            CHECK(is_readable(queue, 30000));
            ticklease_lease lease;
            OK(ticklease_queue_next, queue, 0, NULL, NULL, &lease);
        }
    }
    CHECK(!is_readable(queue, 0));
}

TEST(a_thousand_waiters_take_no_thread_each_and_get_one_event_each) {
    enum { WAITERS = 1000, GRANTS = 20 };
    static bool seen[WAITERS];
    const char *key = "k";
    ticklease_client client = client_of("a");
    ticklease_lease lease = lease_of(client, key, "");
    ticklease_queue queue = queue_of();
    ticklease_cancel cancel = ticklease_cancel_new();
    int threads = entries("/proc/self/task");
    for (int i = 0; i < WAITERS; i++)
        OK(ticklease_acquire_async, client, &key, 1, 0, cancel, queue, i);
    for (int i = 0; i < WAITERS; i++) {
        if (i < GRANTS) OK(ticklease_lease_release, lease, 0, NULL);
        if (i == GRANTS) {
            CHECK(entries("/proc/self/task") < threads + 16);
            OK(ticklease_cancel_trigger, cancel);
        }
        struct event event = next_event(queue);
        SAME(event.status, i < GRANTS ? TICKLEASE_OK : TICKLEASE_CANCELLED);
        CHECK(!seen[event.tag]);
        seen[event.tag] = true;
        lease = event.result;
    }
    CHECK(is_empty(queue));
}

TEST(freeing_a_queue_releases_its_grants_present_and_future) {
    ticklease_client client = client_of("a"), other = client_of("b");
    ticklease_lease held = lease_of(other, "k/later", "");
    ticklease_queue queue = queue_of();
    acquire_async(client, "k/later", "ttl=10m", queue, 1);
    acquire_async(client, "k/now", "ttl=10m", queue, 2);
    CHECK(is_readable(queue, 30000));
    FREE(queue);
    EVENTUALLY(is_free(other, "k/now"));
    OK(ticklease_lease_release, held, 0, NULL);
    /* Waiters of one client are served in order, so this one comes after the orphan. */
    ticklease_lease lease;
    OK(ticklease_acquire, client, (const char *[]){"k/later"}, 1, options_of("wait=30"), 0, &lease);
}

static ticklease_status run_queue_next(struct call *call) {
    return ticklease_queue_next(call->on, -1, NULL, NULL, &call->result, NULL);
}

TEST(freeing_a_queue_ends_its_waiters_and_closes_its_descriptors) {
    ticklease_queue queue = queue_of();
    struct pollfd descriptor = {.events = POLLIN};
    OK(ticklease_queue_fd, queue, &descriptor.fd);
    struct call calls[] = {{.run = run_queue_next, .on = queue},
                           {.run = run_queue_next, .on = queue}};
    for (size_t i = 0; i < COUNT(calls); i++) block_in(&calls[i]);
    FREE(queue);
    for (size_t i = 0; i < COUNT(calls); i++) SAME(join(&calls[i]), TICKLEASE_CLOSED);
    poll(&descriptor, 1, 0);
    SAME(descriptor.revents, POLLNVAL);
}

TEST(every_call_that_asks_the_store_gives_one_event_with_an_async_canceller) {
    struct arguments a = good_arguments();
    ticklease_queue queue = queue_of();
    uint64_t tag = 0;
    EACH_FUNCTION(f) {
        if ((f->kind != ASKS && f->kind != KEEPS) || takes(f, "work")) continue;
        a.cancel = ticklease_cancel_new_async(queue, ++tag);
        *a.made = 7;
        SAME(f->call(&a), TICKLEASE_PENDING);
        SAME(*a.made, 7);
        OK(ticklease_cancel_trigger, a.cancel);
        struct event event = next_event(queue);
        SAME(event.tag, tag);
        if (event.result) FREE(event.result);
    }
    CHECK(tag > 20);
    CHECK(is_empty(queue));
}

TEST(an_event_carries_a_report_a_yes_or_a_no) {
    ticklease_client client = client_of("a");
    ticklease_queue queue = queue_of();
    ticklease_cancel later = ticklease_cancel_new_async(queue, 5);
    ticklease_lease lease = lease_of(client, "k", "");
    SAME(ticklease_holders(client, "", NULL, 0, later, NULL, NULL), TICKLEASE_PENDING);
    CONTAINS(take_text(expect_event(queue, 5, TICKLEASE_OK)), "\"owner\":\"a\"");
    SAME(ticklease_lease_release(lease, later, NULL, NULL), TICKLEASE_PENDING);
    expect_event(queue, 5, TICKLEASE_OK);
    SAME(ticklease_lease_release(lease, later, NULL, NULL), TICKLEASE_PENDING);
    expect_event(queue, 5, TICKLEASE_EMPTY);
}

TEST(a_call_that_is_refused_gives_no_event) {
    struct arguments a = local_arguments(client_of("a"));
    ticklease_cancel later = ticklease_cancel_new_async(a.queue, 1);
    SAME(ticklease_pause(a.client, NULL, later, NULL), TICKLEASE_INVALID_ARGUMENT);
    ticklease_error error;
    SAME(ticklease_job_try_run(a.job, 0, a.work, NULL, later, &error), TICKLEASE_INVALID_ARGUMENT);
    CONTAINS(ticklease_error_message(error), "must block");
    CHECK(is_empty(a.queue));
}

TEST(a_schedulers_tick_has_its_jobs_tag_until_the_tag_is_done) {
    ticklease_client client = client_of("a");
    ticklease_task scheduler = scheduler_of(client, 1);
    ticklease_job job = job_of(client, "job", ONE_TICK " run_on_start=true");
    OK(ticklease_scheduler_add_tagged, scheduler, job, 42, 0);
    ticklease_lease tick = next_work(scheduler);
    uint64_t tag;
    OK(ticklease_lease_tag, tick, &tag);
    SAME(tag, 42);
    OK(ticklease_lease_finish, tick, NULL, 0, NULL);
    OK(ticklease_scheduler_remove, scheduler, "job", 0, NULL);
    ticklease_error done;
    SAME(ticklease_task_next(scheduler, 0, &tick, &done), TICKLEASE_TAG_DONE);
    SAME_TEXT(ticklease_error_details(done), "42");
}
