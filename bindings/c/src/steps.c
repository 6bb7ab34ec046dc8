/*
 * The outer frame of each function that is a cancellation point.
 *
 * A cancelled thread, pthread_exit and a C++ exception all unwind the stack, and must meet no Rust
 * frame. So steps.rs does a call's work in short steps that return here, and only between them can
 * the thread be cancelled or run the host's code.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The layouts of these two are those in steps.rs. */
struct work {
    const char *(*function)(uint64_t tick, void *context);
    void *context;
    uint64_t tick;
    const char *failure;
};

struct steps {
    bool (*advance)(struct steps *);
    int32_t (*end)(struct steps *);
    struct work *work;
};

static bool advance(struct steps *steps) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    bool is_done = steps->advance(steps);
    pthread_setcancelstate(state, &state);
    return is_done;
}

static void abandon(void *steps) { ((struct steps *)steps)->end(steps); }

__attribute__((visibility("hidden"))) int32_t ticklease_private_take_steps(struct steps *steps) {
    struct work *work = steps->work;
    /* With -fexceptions, glibc also runs this for a C++ exception. */
    pthread_cleanup_push(abandon, steps);
    do {
        if (work && work->tick) {
            work->failure = work->function(work->tick, work->context);
        } else {
            pthread_testcancel();
        }
    } while (!advance(steps));
    pthread_cleanup_pop(0);
    return steps->end(steps);
}
