/* The caller's stack is the host's, and may be small. */
#include "support.h"

struct subject {
    ticklease_client client;
    ticklease_job job;
};

static void *take_lease_and_tick(void *context) {
    const struct subject *subject = context;
    ticklease_job job = subject->job;
    OK(ticklease_lease_release, lease_of(subject->client, "k", ""), 0, NULL);
    ticklease_text ticks;
    OK(ticklease_job_ticks, job, 0, 3, 0, &ticks);
    FREE(ticks);
    ticklease_lease tick;
    OK(ticklease_job_force_tick, job, 0, &tick);
    OK(ticklease_lease_finish, tick, "broken", 0, NULL);
    return NULL;
}

/* A driver needs more. The thread's locals, with the buffers of `format`, get 128 KiB besides. */
TEST(a_thread_with_a_stack_of_256_kib_takes_leases_and_ticks) {
    ticklease_client clients[] = {client_of("a"), 0};
    OK(ticklease_connect, "memory://", 0, 0, &clients[1]);
    pthread_attr_t small;
    SAME(pthread_attr_init(&small), 0);
    SAME(pthread_attr_setstacksize(&small, (256 + 128) * 1024), 0);
    for (size_t i = 0; i < COUNT(clients); i++) {
        struct subject subject = {clients[i], job_of(clients[i], "job", ONE_TICK)};
        pthread_t thread;
        SAME(pthread_create(&thread, &small, take_lease_and_tick, &subject), 0);
        SAME(pthread_join(thread, NULL), 0);
        SAME_TEXT(history_field(clients[i], "job", "0.outcome"), "failure");
    }
}
