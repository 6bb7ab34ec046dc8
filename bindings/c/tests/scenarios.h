#ifndef SCENARIOS_H
#define SCENARIOS_H

#include "support.h"

struct step;

struct object {
    char name[32];
    /* Does a step and gives its result, or NULL for an unknown verb. */
    const char *(*verbs)(struct step *);
    ticklease_handle handle;
    /* Of a job. */
    ticklease_client client;
    char job[32];
    /* Of a semaphore: the option that limits a job to it. */
    char limit[48];
    /* Of a client. */
    char owner[32];
    /* Of a job or an election that has started. */
    struct call worker;
};

struct step {
    struct object *subject, made;
    const char *verb;
    char *words[2];
    ticklease_options options;
    bool has_options;
    /* The options that are no options in C. */
    bool force, skip, hand_over;
    int64_t at, until;
    /* An option that is also a part of a `limit`. */
    int permits;
    ticklease_error error;
};

struct object *object_called(const char *name);

/* The microseconds of an RFC 3339 time in UTC, or of the tick with this name. */
int64_t time_called(const char *word);

const char *client_verbs(struct step *step);

#endif
