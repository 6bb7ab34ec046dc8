/* What a child of fork inherits, and what it must leave alone. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "mock.h"
#include "support.h"

static ticklease_client shared_client(const char *owner) {
    static char url[4200];
    strcpy(url, format("sqlite://%s/ticks.db", scratch));
    default_url = url;
    return client_of(owner);
}

static bool is_child(void) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child == 0;
}

static int wait_for_child(void) {
    int status;
    CHECK(wait(&status) > 0);
    CHECK(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(a_child_cannot_touch_the_leases_and_pins_of_its_parent) {
    ticklease_client client = shared_client("parent");
    ticklease_lease lease = lease_of(client, "k", "");
    ticklease_ledger ledger = ledger_of(client);
    ticklease_pin pin;
    bool flag = true;
    OK(ticklease_ledger_admit, ledger, "t", "id", 2, 0, &pin);
    if (is_child()) {
        CHECK(!ticklease_lease_is_held(lease) && !ticklease_pin_is_held(pin));
        SAME(ticklease_lease_renew(lease, 0, 0, NULL), TICKLEASE_LEASE_LOST);
        OK(ticklease_lease_release, lease, 0, &flag);
        CHECK(!flag);
        OK(ticklease_pin_finish, pin, 0, NULL);
        FREE(lease);
        FREE(pin);
        SAME_TEXT(holder_of(client, "k"), "parent");
        OK(ticklease_close, client, 0);
        FREE(client);
        exit(0);
    }
    SAME(wait_for_child(), 0);
    OK(ticklease_lease_renew, lease, 0, 0);
    OK(ticklease_ledger_tombstone, ledger, "t", "id", 2, 0, &flag);
    CHECK(!flag);
}

TEST(children_connect_again_under_their_own_names_and_share_one_tick) {
    ticklease_client client = shared_client("parent");
    ticklease_job job = job_of(client, "job", ONE_TICK);
    enum { RAN = 10, CHILDREN = 4 };
    for (int i = 0; i < CHILDREN; i++) {
        if (!is_child()) continue;
        int runs = 0;
        CHECK(ticklease_job_try_run(job, 0, count_run, &runs, 0, NULL) >= 0);
        if (runs)
            SAME_TEXT(status_field(client, "job", "last_run.owner"), format("parent:%d", getpid()));
        exit(runs * RAN);
    }
    int total = 0;
    for (int i = 0; i < CHILDREN; i++) total += wait_for_child();
    SAME(total, RAN);
    SAME_TEXT(status_field(client, "job", "last_run.outcome"), "success");
}

TEST(tasks_and_queues_have_ended_in_a_child_and_go_on_in_the_parent) {
    ticklease_client client = shared_client("parent");
    ticklease_queue queue = queue_of();
    ticklease_task loop;
    ticklease_handle work;
    ticklease_status status;
    OK(ticklease_job_start, job_of(client, "job", "every=0.1"), 0, &loop);
    OK(ticklease_task_next_async, loop, 0, queue, 0);
    if (is_child()) {
        SAME(ticklease_task_next(loop, 0, &work, NULL), TICKLEASE_DONE);
        SAME(ticklease_queue_next(queue, -1, NULL, NULL, &work, NULL), TICKLEASE_CLOSED);
        OK(ticklease_task_stop, loop, 0);
        FREE(loop);
        FREE(queue);
        exit(0);
    }
    SAME(wait_for_child(), 0);
    OK(ticklease_queue_next, queue, 30, NULL, &status, &work);
    SAME(status, TICKLEASE_OK);
    OK(ticklease_lease_finish, work, NULL, 0, NULL);
    CHECK(ticklease_lease_is_held(next_work(loop)));
}

static ticklease_status run_busily(struct call *call) {
    ticklease_status status;
    while ((status = run_acquire(call)) == TICKLEASE_OK) {
        OK(ticklease_lease_release, call->result, 0, NULL);
        FREE(call->result);
    }
    return status;
}

TEST(a_child_and_its_child_work_though_other_threads_were_in_calls) {
    ticklease_log_set_level(TICKLEASE_LOG_DEBUG);
    ticklease_client client = shared_client("parent");
    struct call calls[] = {{.run = run_busily, .on = client}, {.run = run_busily, .on = client}};
    ticklease_cancel cancel = ticklease_cancel_new();
    for (size_t i = 0; i < COUNT(calls); i++) calls[i].cancel = cancel, launch(&calls[i]);
    for (int round = 0; round < 10; round++) {
        if (is_child()) {
            lease_of(client, format("child%d", round), "");
            if (is_child()) lease_of(client, format("grandchild%d", round), "");
            else SAME(wait_for_child(), 0);
            OK(ticklease_close, client, 0);
            exit(0);
        }
        SAME(wait_for_child(), 0);
    }
    OK(ticklease_cancel_trigger, cancel);
    for (size_t i = 0; i < COUNT(calls); i++) SAME(join(&calls[i]), TICKLEASE_CANCELLED);
}

TEST(a_child_does_not_keep_the_connections_of_its_parent_open) {
    int port = mock_start(ANSWER);
    ticklease_client client;
    OK(ticklease_connect, format("redis://127.0.0.1:%d", port), 0, 0, &client);
    CHECK(connection_to(port) >= 0);
    if (is_child()) {
        SAME(connection_to(port), -1);
        exit(0);
    }
    SAME(wait_for_child(), 0);
    CHECK(is_free(client, "k"));
}

/* More than the parent has open. */
enum { FIRST_DESCRIPTOR = 3, DESCRIPTORS = 128 };

static const char *own_file(int descriptor) { return format("%s/own-%d", scratch, descriptor); }

/* What a daemon does: it closes all that it inherited, and its own files then get those numbers. */
static void reuse_every_descriptor(void) {
    for (int fd = FIRST_DESCRIPTOR; fd < DESCRIPTORS; fd++) close(fd);
    for (int fd = FIRST_DESCRIPTOR; fd < DESCRIPTORS; fd++) {
        SAME(open(own_file(fd), O_RDWR | O_CREAT | O_EXCL, 0600), fd);
        SAME(pwrite(fd, "mine", 4, 0), 4);
    }
}

static void expect_own_files_untouched(void) {
    for (int fd = FIRST_DESCRIPTOR; fd < DESCRIPTORS; fd++) {
        struct stat opened, named;
        char text[16] = "";
        SAME(stat(about = own_file(fd), &named), 0);
        SAME(fstat(fd, &opened), 0);
        CHECK(opened.st_dev == named.st_dev && opened.st_ino == named.st_ino);
        SAME(lseek(fd, 0, SEEK_CUR), 0);
        SAME(read(fd, text, sizeof text - 1), 4);
        SAME_TEXT(text, "mine");
    }
}

TEST(a_child_that_closes_every_descriptor_works_and_its_own_files_are_left_alone) {
    ticklease_client client = shared_client("parent"), remote;
    OK(ticklease_connect, format("redis://127.0.0.1:%d", mock_start(ANSWER)), 0, 0, &remote);
    ticklease_job job = job_of(client, "job", ONE_TICK);
    ticklease_lease lease = lease_of(client, "k", "");
    ticklease_queue queue = queue_of();
    OK(ticklease_queue_fd, queue, NULL);
    CHECK(entries("/proc/self/fd") < DESCRIPTORS);
    if (is_child()) {
        reuse_every_descriptor();
        int runs = 0;
        OK(ticklease_job_try_run, job, 0, count_run, &runs, 0);
        SAME(runs, 1);
        CHECK(is_free(remote, "k"));
        ticklease_client fresh = client_of("child");
        SAME_TEXT(holder_of(fresh, "k"), "parent");
        if (is_child()) {
            SAME_TEXT(holder_of(fresh, "k"), "parent");
            for (int fd = FIRST_DESCRIPTOR; fd < DESCRIPTORS; fd++) SAME(lseek(fd, 0, SEEK_CUR), 0);
            exit(0);
        }
        SAME(wait_for_child(), 0);
        ticklease_handle handles[] = {client, remote, fresh, job, lease, queue};
        for (size_t i = 0; i < 3; i++) OK(ticklease_close, handles[i], 0);
        for (size_t i = 0; i < COUNT(handles); i++) FREE(handles[i]);
        expect_own_files_untouched();
        exit(0);
    }
    SAME(wait_for_child(), 0);
    OK(ticklease_lease_renew, lease, 0, 0);
    SAME_TEXT(status_field(client, "job", "last_run.outcome"), "success");
}

static ticklease_client exiting;

static void close_at_exit(void) {
    OK(ticklease_close, exiting, 0);
    FREE(exiting);
}

TEST(a_client_can_be_closed_from_atexit) {
    ticklease_client observer = shared_client("observer");
    if (is_child()) {
        lease_of(exiting = client_of("exiting"), "k", "ttl=10m");
        atexit(close_at_exit);
        exit(0);
    }
    SAME(wait_for_child(), 0);
    CHECK(is_free(observer, "k"));
}
