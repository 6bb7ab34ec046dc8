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
    /* Of an election that has started. */
    struct call candidate;
};

struct step {
    struct object *subject, made;
    const char *verb;
    char *words[2];
    ticklease_options options;
    bool force;
    ticklease_error error;
};

struct object *object_called(const char *name);
const char *client_verbs(struct step *step);

#endif
