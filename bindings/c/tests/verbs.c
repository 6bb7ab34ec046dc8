/* The verbs of the shared scenarios. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "scenarios.h"

#define IS(name) (strcmp(s->verb, name) == 0)

/* Calls a function on the step's subject, and returns its status in words unless that is OK. */
#define TRY(function, ...) TRY_WITH(function, s->subject->handle, __VA_ARGS__)

/* The same for a function that takes a client and the name of a job. */
#define TRY_BY_NAME(function, ...) \
    TRY_WITH(function, s->subject->client, s->subject->job, __VA_ARGS__)

#define TRY_WITH(function, ...)                                     \
    do {                                                            \
        ticklease_status status = function(__VA_ARGS__, &s->error); \
        if (status != TICKLEASE_OK) return in_words(s, status);     \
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
    if (strcmp(ticklease_error_reason_name(s->error), "limited") == 0) {
        SAME(status, TICKLEASE_SKIP_BUSY);
        return "skip limited";
    }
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

static int length_of(const char *array) {
    int length = 0;
    for (char index[16]; sprintf(index, "%d", length), json_find(array, index);) length++;
    return length;
}

static const char *time_in_words(int64_t micros) {
    static char out[32];
    strftime(out, sizeof out, "%Y-%m-%dT%H:%M:%SZ", gmtime(&(time_t){micros / 1000000}));
    return out;
}

static ticklease_handle *make(struct step *s, const char *(*verbs)(struct step *)) {
    s->made.verbs = verbs;
    return &s->made.handle;
}

static const char *lease_verbs(struct step *s) {
    const char *word = s->words[0];
    ticklease_text text;
    uint64_t fence, other;
    int64_t at;
    uint32_t attempt;
    bool flag;
    if (IS("is_held")) return truth(ticklease_lease_is_held(s->subject->handle));
    if (IS("release")) RETURN(truth(flag), ticklease_lease_release, 0, &flag);
    if (IS("wait_lost")) RETURN(truth(flag), ticklease_lease_wait_lost, atof(word), 0, &flag);
    if (IS("keys")) RETURN(list(take_text(text), ""), ticklease_lease_keys, &text);
    if (IS("checkpoint")) RETURN(take_text(text), ticklease_lease_checkpoint, &text);
    if (IS("attempt")) RETURN(format("%u", attempt), ticklease_lease_tick, NULL, &attempt);
    if (IS("at")) RETURN(time_in_words(at), ticklease_lease_tick, &at, NULL);
    if (IS("millis_after"))
        RETURN(format("%" PRId64, (at - time_called(word)) / 1000), ticklease_lease_tick, &at,
               NULL);
    if (IS("cause")) RETURN(take_text(text), ticklease_lease_cause, &text);
    if (IS("hand_over"))
        return in_words(s, ticklease_lease_hand_over(s->subject->handle, &s->error));
    if (IS("renew")) RETURN("ok", ticklease_lease_renew, 0, 0);
    if (IS("save_checkpoint")) RETURN("ok", ticklease_lease_save_checkpoint, word, strlen(word), 0);
    if (IS("clear_checkpoint")) RETURN("ok", ticklease_lease_clear_checkpoint, 0);
    if (IS("detach")) RETURN("ok", ticklease_lease_detach, make(s, NULL));
    if (IS("finish")) RETURN("ok", ticklease_lease_finish, word, 0, NULL);
    if (!IS("fence_above")) return NULL;
    OK(ticklease_lease_fence, object_called(word)->handle, &other);
    RETURN(truth(fence > other), ticklease_lease_fence, &fence);
}

struct work {
    const char *failure;
    bool hands_over;
    int runs;
};

static const char *do_work(ticklease_lease tick, void *context) {
    struct work *work = context;
    CHECK(ticklease_lease_is_held(tick));
    if (work->hands_over) OK(ticklease_lease_hand_over, tick);
    work->runs++;
    return work->failure;
}

static const char *result_of(struct work work, const char *success) {
    return !work.runs ? "not called" : work.failure ? "failed" : success;
}

static const char *start_worker(struct step *s, ticklease_status (*run)(struct call *)) {
    s->subject->worker.run = run;
    launch(&s->subject->worker);
    return "ok";
}

static const char *stop_worker(struct step *s) {
    struct call *worker = &s->subject->worker;
    OK(ticklease_task_stop, worker->on, 0);
    SAME(join(worker), TICKLEASE_DONE);
    FREE(worker->on);
    return "ok";
}

static ticklease_status run_ticks(struct call *call) {
    ticklease_status status;
    while ((status = run_task_next(call)) == TICKLEASE_OK) {
        OK(ticklease_lease_finish, call->result, NULL, 0, NULL);
        FREE(call->result);
    }
    return status;
}

static const char *wait_status(struct step *s) {
    for (double end = now() + 20; now() < end; nap()) {
        ticklease_text text;
        TRY(ticklease_job_status, 0, &text);
        if (atoi(field(text, s->words[0])) >= atoi(s->words[1])) return "true";
    }
    return "false";
}

static const char *history(struct step *s) {
    ticklease_text text;
    TRY_BY_NAME(ticklease_history, atoi(s->words[0]), 0, &text);
    return list(take_text(text), "outcome,cause,attempt");
}

static const char *gaps(struct step *s) {
    ticklease_text text;
    TRY_BY_NAME(ticklease_history, 0, 0, &text);
    const char *entry;
    static char out[1024];
    int used = 0;
    for (int i = 0; (entry = json_find(ticklease_text_data(text), format("%d", i))); i++) {
        if (strcmp(json_text(entry, "outcome"), "missed") != 0) continue;
        used += snprintf(out + used, sizeof out - used, "%s%s/%s/%s", used ? "," : "",
                         json_text(entry, "tick"), json_text(entry, "last_tick"),
                         json_text(entry, "count"));
        CHECK(used < (int)sizeof out);
    }
    FREE(text);
    return used ? out : "none";
}

static const char *trigger(struct step *s) {
    ticklease_text text;
    TRY_BY_NAME(ticklease_trigger, s->at, s->until, s->options, 0, &text);
    const char *answer = take_text(text);
    int requested = length_of(json_find(answer, "requested"));
    return format("%d:%s", requested, list(json_text(answer, "left_out"), "reason"));
}

static const char *verbs_by_job_name(struct step *s) {
    ticklease_text text;
    if (IS("history")) return history(s);
    if (IS("gaps")) return gaps(s);
    if (IS("trigger")) return trigger(s);
    if (IS("cancel_triggers")) {
        TRY_BY_NAME(ticklease_cancel_triggers, 0, &text);
        return take_text(text);
    }
    if (IS("pause") && s->has_options) TRY_BY_NAME(ticklease_pause_with, s->options, 0);
    else if (IS("pause")) TRY_BY_NAME(ticklease_pause, 0);
    else if (IS("resume") && s->skip) TRY_BY_NAME(ticklease_resume_skipping, 0);
    else if (IS("resume")) TRY_BY_NAME(ticklease_resume, 0);
    else if (IS("forget")) TRY_BY_NAME(ticklease_forget, 0);
    else return NULL;
    return "ok";
}

static const char *job_verbs(struct step *s) {
    const char *word = s->words[0];
    struct work work = {.failure = word, .hands_over = s->hand_over};
    ticklease_text text;
    if (IS("try_tick")) RETURN("ok", ticklease_job_try_tick, 0, 0, make(s, lease_verbs));
    if (IS("try_run")) RETURN(result_of(work, "ran"), ticklease_job_try_run, 0, do_work, &work, 0);
    if (IS("run_owed"))
        RETURN(result_of(work, format("%d", work.runs)), ticklease_job_run_owed, 0, do_work, &work,
               0);
    if (IS("start"))
        RETURN(start_worker(s, run_ticks), ticklease_job_start, 0, &s->subject->worker.on);
    if (IS("stop")) return stop_worker(s);
    if (IS("outcome")) RETURN(field(text, "last_run.outcome"), ticklease_job_status, 0, &text);
    if (IS("is_paused"))
        RETURN(truth(*field(text, "paused") == '{'), ticklease_job_status, 0, &text);
    if (IS("status")) RETURN(field(text, word), ticklease_job_status, 0, &text);
    if (IS("wait_status")) return wait_status(s);
    if (IS("ticks"))
        RETURN(list(take_text(text), ""), ticklease_job_ticks, time_called(word), atoi(s->words[1]),
               0, &text);
    return verbs_by_job_name(s);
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
    if (IS("start"))
        RETURN(start_worker(s, run_terms), ticklease_election_start, 0, &s->subject->worker.on);
    return IS("stop") ? stop_worker(s) : NULL;
}

static const char *semaphore_verbs(struct step *s) {
    ticklease_text text;
    if (IS("try_acquire"))
        RETURN("ok", ticklease_semaphore_try_acquire, s->options, 0, make(s, lease_verbs));
    if (IS("acquire"))
        RETURN("ok", ticklease_semaphore_acquire, s->options, 0, make(s, lease_verbs));
    if (!IS("holders")) return NULL;
    RETURN(list(field(text, "holders"), "owner,take,label"), ticklease_semaphore_status, 0, &text);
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
    if (IS("semaphore")) {
        snprintf(s->made.limit, sizeof s->made.limit, "limit=%s=%d", word, s->permits);
        RETURN("ok", ticklease_semaphore_new, word, options, make(s, semaphore_verbs));
    }
    if (IS("semaphores"))
        RETURN(list(take_text(text), "name,permits,taken"), ticklease_semaphores, word, 0, &text);
    if (IS("ledger")) RETURN("ok", ticklease_ledger_new, word, options, make(s, ledger_verbs));
    if (IS("advance")) RETURN("ok", ticklease_advance, atof(word), 0);
    if (IS("connect_at")) {
        *make(s, client_verbs) = client_at_time(strcpy(s->made.owner, s->subject->owner), word);
        return "ok";
    }
    if (IS("close")) RETURN("ok", ticklease_close, 0);
    if (!IS("job")) return NULL;
    s->made.client = s->subject->handle;
    snprintf(s->made.job, sizeof s->made.job, "%s", word);
    RETURN("ok", ticklease_job_new, word, options, make(s, job_verbs));
}
