/* Signals are the host's. */
#include <dirent.h>
#include <signal.h>
#include <sys/socket.h>

#include "mock.h"
#include "support.h"

TEST(a_server_that_closes_during_a_write_does_not_kill_a_host_with_default_sigpipe) {
    signal(SIGPIPE, SIG_DFL);
    int port = mock_start(ANSWER);
    ticklease_options options = options_of("timeout=2");
    ticklease_client client;
    OK(ticklease_connect, format("redis://127.0.0.1:%d", port), 0, 0, &client);

    static char names[64][512];
    const char *keys[64];
    for (int i = 0; i < 64; i++) keys[i] = memset(names[i], '0' + i, sizeof *names - 1);
    /* Otherwise the kernel takes the whole request at once. */
    SAME(setsockopt(connection_to(port), SOL_SOCKET, SO_SNDBUF, &(int){2048}, sizeof(int)), 0);
    mock_behave(HANG_UP);
    ticklease_lease lease;
    SAME(ticklease_try_acquire(client, keys, 64, 0, 0, &lease, NULL), TICKLEASE_UNAVAILABLE);

    const char *schemes[] = {"redis",
                             "rediss",
                             "postgres",
                             "etcd",
                             "mongodb",
                             "cassandra",
                             "kubernetes://app?server=http"};
    for (size_t i = 0; i < COUNT(schemes); i++) {
        int before = mock_unanswered();
        const char *url = format("%s://127.0.0.1:%d", about = schemes[i], port);
        CHECK(ticklease_connect(url, options, 0, &client, NULL) < 0);
        EVENTUALLY(mock_unanswered() > before);
    }
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

static uint64_t signals(const char *thread, const char *field) {
    return strtoull(proc_field(format("/proc/self/task/%s/status", thread), field), NULL, 16);
}

static bool other_threads_block(int signal) {
    DIR *threads = opendir("/proc/self/task");
    int others = 0, blocking = 0;
    for (struct dirent *thread; (thread = readdir(threads));) {
        if (atoi(thread->d_name) == 0 || atoi(thread->d_name) == getpid()) continue;
        others++;
        blocking += signals(thread->d_name, "SigBlk:") >> (signal - 1) & 1;
    }
    closedir(threads);
    return others > 0 && blocking == others;
}

TEST(the_threads_of_a_client_that_connects_late_take_no_signal) {
    ticklease_client client;
    const char *url = format("sqlite://%s/ticks.db", scratch);
    OK(ticklease_connect, url, options_of("lazy=true"), 0, &client);
    ticklease_text ticks;
    OK(ticklease_job_ticks, job_of(client, "job", ONE_TICK), 0, 1, 0, &ticks);
    EVENTUALLY(other_threads_block(SIGPIPE) && other_threads_block(SIGTERM));
}

TEST(the_library_changes_no_handler_and_its_threads_take_no_signal) {
    /* The rest are real-time signals, of which the C library takes some for its threads. */
    const uint64_t standard = 0x7fffffff;
    const char *fields[] = {"SigBlk:", "SigIgn:", "SigCgt:"};
    uint64_t before[COUNT(fields)];
    for (size_t i = 0; i < COUNT(fields); i++)
        before[i] = signals(format("%d", getpid()), fields[i]);
    ticklease_client client;
    OK(ticklease_connect, format("sqlite://%s/ticks.db", scratch), 0, 0, &client);
    lease_of(client, "k", "");
    EVENTUALLY(other_threads_block(SIGPIPE) && other_threads_block(SIGTERM));
    for (size_t i = 0; i < COUNT(fields); i++) {
        about = fields[i];
        SAME(signals(format("%d", getpid()), fields[i]) & standard, before[i] & standard);
    }
}
