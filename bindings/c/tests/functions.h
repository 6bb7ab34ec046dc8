/* Every function that has an `error`, as a table, so that a test can say "for all functions". */
#ifndef FUNCTIONS_H
#define FUNCTIONS_H

#include "support.h"

struct arguments {
    ticklease_handle client, job, lease, under, election, semaphore, ledger, pin, probe, pool, loan,
        task, queue, options, cancel;
    const char *url, *name, *after, *value, *token, *failure, *const *keys;
    const void *bytes;
    ticklease_work work;
    double wait, ttl, by;
    ticklease_handle *made;
    ticklease_error *error;
};

enum kind {
    /* It waits for nothing, or for something other than the store. */
    LOCAL,
    /* It asks the store, and needs no earlier grant. */
    ASKS,
    /* It asks the store about a lease. */
    KEEPS,
    /* It gives something back, which goes on after a cancellation. */
    ENDS,
    /* It runs until it is cancelled, which is its success. */
    LOOPS,
};

struct function {
    const char *name, *source;
    enum kind kind;
    ticklease_status (*call)(const struct arguments *);
};

#define EACH_FUNCTION(f) \
    for (const struct function *f = functions; f->name && (about = f->name); f++)

/* The last has no name. */
extern const struct function functions[];

/* Whether the function takes this field of `struct arguments`. */
bool takes(const struct function *function, const char *field);

/* Good arguments, as far as they can be made without asking the store. */
struct arguments local_arguments(ticklease_client client);

/* Good arguments for every function. The lease is a tick of the job "held". */
struct arguments good_arguments(void);

#endif
