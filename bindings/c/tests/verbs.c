/* The verbs of the shared scenarios. */
#include <stdio.h>

#include "scenarios.h"

#define IS(name) (strcmp(s->verb, name) == 0)

/* Calls a function on the step's subject, and returns its status in words unless that is OK. */
#define TRY(function, ...)                                                              \
    do {                                                                                \
        ticklease_status status = function(s->subject->handle, __VA_ARGS__, &s->error); \
        if (status != TICKLEASE_OK) return in_words(s, status);                         \
    } while (0)

#define RETURN(result, ...) \
    do {                    \
        TRY(__VA_ARGS__);   \
        return result;      \
    } while (0)

static const char *in_words(const struct step *s, ticklease_status status) {
    const char *name = ticklease_status_name(status), *details = ticklease_error_details(s->error);
    if (status < 0) return format("error %s", name);
    if (status == TICKLEASE_EMPTY) return "none";
    if (status == TICKLEASE_SKIP_BUSY)
        return format("skip busy %s", json_text(details, "holder.owner"));
    return json_find(details, "reason") ? format("skip %s", name) : name;
}

static const char *truth(bool flag) { return flag ? "true" : "false"; }

static const char *field(ticklease_text json, const char *path) {
    const char *text = json_text(take_text(json), path);
    return strcmp(text, "null") == 0 ? "none" : text;
}

static size_t split(char *list, const char *items[64]) {
    size_t count = 0;
    while (list && count < 64) items[count++] = strsep(&list, ",");
    return count;
}

/* An array's items with commas between them, each as these fields with colons between them. */
static const char *list(const char *array, const char *fields) {
    static char out[1024];
    char source[4096];
    snprintf(source, sizeof source, "%s", array);
    FILE *text = fmemopen(out, sizeof out, "w");
    const char *item, *paths[64];
    int index = 0;
    for (; (item = json_find(source, format("%d", index))); index++) {
        size_t count = split(format("%s", fields), paths);
        for (size_t i = 0; i < count; i++) {
            const char *value = json_text(item, paths[i]);
            if (strcmp(paths[i], "is_leader") == 0) fputs(*value == 't' ? ":leader" : "", text);
            else fprintf(text, "%s%s", i ? ":" : index ? "," : "", value);
        }
    }
    fclose(text);
    return index ? out : "none";
}

static ticklease_handle *make(struct step *s, const char *(*verbs)(struct step *)) {
    s->made.verbs = verbs;
    return &s->made.handle;
}

static const char *lease_verbs(struct step *s) {
    const char *word = s->words[0];
    ticklease_text text;
    uint64_t fence, other;
    uint32_t attempt;
    bool flag;
    if (IS("is_held")) return truth(ticklease_lease_is_held(s->subject->handle));
    if (IS("release")) RETURN(truth(flag), ticklease_lease_release, 0, &flag);
    if (IS("wait_lost")) RETURN(truth(flag), ticklease_lease_wait_lost, atof(word), 0, &flag);
    if (IS("keys")) RETURN(list(take_text(text), ""), ticklease_lease_keys, &text);
    if (IS("checkpoint")) RETURN(take_text(text), ticklease_lease_checkpoint, &text);
    if (IS("attempt")) RETURN(format("%u", attempt), ticklease_lease_tick, NULL, &attempt);
    if (IS("renew")) RETURN("ok", ticklease_lease_renew, 0, 0);
    if (IS("save_checkpoint")) RETURN("ok", ticklease_lease_save_checkpoint, word, strlen(word), 0);
    if (IS("clear_checkpoint")) RETURN("ok", ticklease_lease_clear_checkpoint, 0);
    if (IS("detach")) RETURN("ok", ticklease_lease_detach, make(s, NULL));
    if (IS("finish")) RETURN("ok", ticklease_lease_finish, word, 0, NULL);
    if (!IS("fence_above")) return NULL;
    OK(ticklease_lease_fence, object_called(word)->handle, &other);
    RETURN(truth(fence > other), ticklease_lease_fence, &fence);
}

struct run {
    const char *failure, *result;
};

static const char *work(ticklease_lease tick, void *context) {
    struct run *run = context;
    CHECK(ticklease_lease_is_held(tick));
    run->result = run->failure ? "failed" : "ran";
    return run->failure;
}

static const char *job_verbs(struct step *s) {
    struct run run = {s->words[0], "not called"};
    ticklease_text text;
    if (IS("try_tick")) RETURN("ok", ticklease_job_try_tick, 0, 0, make(s, lease_verbs));
    if (IS("try_run")) RETURN(run.result, ticklease_job_try_run, 0, work, &run, 0);
    if (IS("outcome")) RETURN(field(text, "last_run.outcome"), ticklease_job_status, 0, &text);
    if (IS("is_paused"))
        RETURN(truth(*field(text, "paused") == '{'), ticklease_job_status, 0, &text);
    if (IS("pause")) OK(ticklease_pause, s->subject->client, s->subject->job, 0);
    else if (IS("resume")) OK(ticklease_resume, s->subject->client, s->subject->job, 0);
    else if (IS("forget")) OK(ticklease_forget, s->subject->client, s->subject->job, 0);
    else return NULL;
    return "ok";
}

static ticklease_status run_terms(struct call *call) {
    ticklease_status status;
    while ((status = run_task_next(call)) == TICKLEASE_OK) {
        OK(ticklease_lease_wait_stopping, call->result, -1, 0, NULL);
        OK(ticklease_lease_finish, call->result, NULL, 0, NULL);
        FREE(call->result);
    }
    return status;
}

static const char *election_verbs(struct step *s) {
    struct call *candidate = &s->subject->candidate;
    ticklease_text text;
    if (IS("members"))
        RETURN(list(take_text(text), "owner,label,is_leader"), ticklease_election_members, 0,
               &text);
    if (IS("wait_leader")) {
        for (double end = now() + 20; now() < end; nap()) {
            if (ticklease_election_is_leader(s->subject->handle)) return "true";
        }
        return "false";
    }
    if (IS("start")) {
        TRY(ticklease_election_start, 0, &candidate->on);
        candidate->run = run_terms;
        launch(candidate);
        return "ok";
    }
    if (!IS("stop")) return NULL;
    OK(ticklease_task_stop, candidate->on, 0);
    SAME(join(candidate), TICKLEASE_DONE);
    FREE(candidate->on);
    return "ok";
}

static const char *pin_verbs(struct step *s) {
    if (IS("finish")) RETURN("ok", ticklease_pin_finish, 0, NULL);
    return NULL;
}

static int32_t verdict_called(const char *name) {
    if (strcmp(name, "alive") == 0) return TICKLEASE_VERDICT_ALIVE;
    if (strcmp(name, "gone") == 0) return TICKLEASE_VERDICT_GONE;
    if (strcmp(name, "unreachable") == 0) return TICKLEASE_VERDICT_UNREACHABLE;
    SAME_TEXT(name, "unknown");
    return TICKLEASE_VERDICT_UNKNOWN;
}

static const char *sweep(struct step *s) {
    const char *words[64];
    const void *ids[64];
    size_t lengths[64], count = split(s->words[1], words);
    for (size_t i = 0; i < count; i++) ids[i] = words[i], lengths[i] = strlen(words[i]);
    TRY(ticklease_ledger_sweep, s->options, 0, 0, make(s, NULL));
    ticklease_probe probe;
    ticklease_status status;
    while ((status = ticklease_task_next(s->made.handle, 0, &probe, &s->error)) == TICKLEASE_OK) {
        OK(ticklease_probe_answer, probe, verdict_called(s->words[0]), ids, lengths, count);
        FREE(probe);
    }
    if (status != TICKLEASE_DONE) return in_words(s, status);
    return list(ticklease_error_details(s->error), "target,deleted");
}

static const char *ledger_verbs(struct step *s) {
    const char *target = s->words[0], *id = s->words[1];
    size_t size = id ? strlen(id) : 0;
    ticklease_text text;
    bool flag;
    if (IS("put")) RETURN("ok", ticklease_ledger_put, target, id, size, 0);
    if (IS("mark_down")) RETURN("ok", ticklease_ledger_mark_down, target, 0);
    if (IS("resume")) RETURN("ok", ticklease_ledger_resume, target, 0);
    if (IS("tombstone"))
        RETURN(truth(flag), ticklease_ledger_tombstone, target, id, size, 0, &flag);
    if (IS("admit")) RETURN("ok", ticklease_ledger_admit, target, id, size, 0, make(s, pin_verbs));
    if (IS("sweep")) return sweep(s);
    if (!IS("get")) return NULL;
    TRY(ticklease_ledger_get, target, id, size, 0, &text);
    const char *tombstone = field(text, "tombstone");
    return *tombstone == 't' ? "tombstone" : *tombstone == 'f' ? "record" : "none";
}

static const char *token(const char *name) {
    return ticklease_text_data(object_called(name)->handle);
}

const char *client_verbs(struct step *s) {
    const char *word = s->words[0], *keys[64];
    size_t count = word ? split(format("%s", word), keys) : 0;
    ticklease_options options = s->options;
    ticklease_text text;
    bool flag;
    if (IS("try_acquire"))
        RETURN("ok", ticklease_try_acquire, keys, count, options, 0, make(s, lease_verbs));
    if (IS("acquire"))
        RETURN("ok", ticklease_acquire, keys, count, options, 0, make(s, lease_verbs));
    if (IS("holders"))
        RETURN(list(field(text, "items"), "key,owner,label"), ticklease_holders, word, NULL, 0, 0,
               &text);
    if (IS("jobs"))
        RETURN(list(field(text, "items"), "name"), ticklease_jobs, word, NULL, 0, 0, &text);
    if (IS("revoke")) RETURN(field(text, "owner"), ticklease_revoke, word, s->force, 0, &text);
    if (IS("renew")) RETURN("ok", ticklease_renew, token(word), 0, 0);
    if (IS("release")) RETURN(truth(flag), ticklease_release, token(word), 0, &flag);
    if (IS("election"))
        RETURN("ok", ticklease_election_new, word, options, make(s, election_verbs));
    if (IS("ledger")) RETURN("ok", ticklease_ledger_new, word, options, make(s, ledger_verbs));
    if (IS("close")) RETURN("ok", ticklease_close, 0);
    if (!IS("job")) return NULL;
    s->made.client = s->subject->handle;
    snprintf(s->made.job, sizeof s->made.job, "%s", word);
    RETURN("ok", ticklease_job_new, word, options, make(s, job_verbs));
}
