/* This program is not linked with the library: it loads it. */
#include <dlfcn.h>
#include <poll.h>
#include <sys/wait.h>
#include <ticklease.h>
#include <unistd.h>

#include "check.h"

#define CALL(function, ...) ((__typeof__(&function))dlsym(library, #function))(__VA_ARGS__)

TEST(the_host_survives_dlclose_while_a_lease_is_being_renewed) {
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library) FAIL("%s", dlerror());
    const char *key = "k";
    ticklease_client client;
    ticklease_lease lease;
    ticklease_queue queue;
    ticklease_options options = CALL(ticklease_options_new, );
    int32_t descriptor;
    SAME(CALL(ticklease_options_set_number, options, "ttl", 2, NULL), TICKLEASE_OK);
    SAME(CALL(ticklease_options_set_number, options, "max_hold", 2, NULL), TICKLEASE_OK);
    SAME(CALL(ticklease_connect, "memory://", 0, 0, &client, NULL), TICKLEASE_OK);
    SAME(CALL(ticklease_try_acquire, client, &key, 1, options, 0, &lease, NULL), TICKLEASE_OK);
    SAME(CALL(ticklease_queue_new, &queue, NULL), TICKLEASE_OK);
    SAME(CALL(ticklease_queue_fd, queue, &descriptor, NULL), TICKLEASE_OK);
    SAME(CALL(ticklease_lease_wait_lost_async, lease, 0, queue, 0, NULL), TICKLEASE_OK);
    SAME(dlclose(library), 0);

    /* The library's threads run its code until then, and a fork runs its handlers. */
    SAME(poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 30000), 1);
    if (fork() == 0) _exit(0);
    int status;
    CHECK(wait(&status) > 0);
    SAME(status, 0);

    CHECK(library = dlopen(LIBRARY, RTLD_NOW));
    SAME(CALL(ticklease_close, client, 0, NULL), TICKLEASE_OK);
    SAME(dlclose(library), 0);
}
