/* Mistakes are errors that name the mistake. None crashes, and none has an effect. */
#include <math.h>
#include <stddef.h>

#include "functions.h"

#define FIELD(name) {#name, offsetof(struct arguments, name)}

static const struct field {
    const char *name;
    size_t offset;
} handles[] = {FIELD(client), FIELD(job),   FIELD(lease), FIELD(election), FIELD(semaphore),
               FIELD(ledger), FIELD(pin),   FIELD(probe), FIELD(task),     FIELD(pool),
               FIELD(loan),   FIELD(queue), FIELD(under), FIELD(options),  FIELD(cancel)},
  texts[] = {FIELD(url), FIELD(name), FIELD(value), FIELD(token), FIELD(after), FIELD(failure)};

/* The fields after these may be 0 or NULL. */
enum { REQUIRED_HANDLES = 12, REQUIRED_TEXTS = 4 };

#define AT(type, arguments, field) (*(type *)((char *)&(arguments) + (field).offset))

static void expect_refusals(struct arguments a, const char *field, const char *complaint) {
    int refusals = 0;
    EACH_FUNCTION(f) {
        if (!takes(f, field)) continue;
        ticklease_error error = 0;
        if (a.made) *a.made = 7;
        a.error = NULL;
        SAME(f->call(&a), TICKLEASE_INVALID_ARGUMENT);
        a.error = &error;
        SAME(f->call(&a), TICKLEASE_INVALID_ARGUMENT);
        CONTAINS(ticklease_error_message(error), complaint);
        if (a.made) SAME(*a.made, 7);
        FREE(error);
        refusals++;
    }
    about = field;
    CHECK(refusals > 0);
}

static void expect_no_effect(struct arguments a) {
    about = "afterwards";
    CHECK(ticklease_lease_is_held(a.lease));
    CHECK(ticklease_pin_is_held(a.pin));
    CHECK(!ticklease_probe_is_cancelled(a.probe));
    CHECK(is_free(a.client, "k"));
    SAME_TEXT(holder_of(a.client, "detached"), "a");
    SAME_TEXT(status_field(a.client, "job", "last_run"), "null");
    OK(ticklease_scheduler_add, a.task, a.job, 0);
}

static void refuse_handle(struct arguments good, size_t fields, ticklease_handle bad) {
    for (size_t i = 0; i < fields; i++) {
        struct arguments a = good;
        AT(ticklease_handle, a, handles[i]) = bad;
        expect_refusals(a, handles[i].name, "is not a live");
    }
}

TEST(every_function_refuses_a_handle_that_was_freed_or_never_made) {
    struct arguments a = good_arguments(), freed;
    new_namespace();
    freed = good_arguments();
    freed.under = lease_of(freed.client, "under", "");
    for (size_t i = 0; i < COUNT(handles); i++) {
        struct arguments stale = a;
        ticklease_handle handle = AT(ticklease_handle, freed, handles[i]);
        FREE(handle);
        SAME(ticklease_free(handle), TICKLEASE_INVALID_ARGUMENT);
        AT(ticklease_handle, stale, handles[i]) = handle;
        expect_refusals(stale, handles[i].name, "is not a live");
    }
    refuse_handle(a, COUNT(handles), UINT64_MAX);
    refuse_handle(a, REQUIRED_HANDLES, 0);
    expect_no_effect(a);
}

TEST(every_function_refuses_a_handle_of_another_type) {
    struct arguments a = good_arguments();
    ticklease_text text;
    OK(ticklease_lease_id, a.lease, &text);
    refuse_handle(a, COUNT(handles), text);
    SAME(ticklease_text_length(text), 32);
    expect_no_effect(a);
}

TEST(every_function_refuses_null) {
    struct arguments good = good_arguments(), a;
    for (size_t i = 0; i < REQUIRED_TEXTS; i++) {
        a = good, AT(const char *, a, texts[i]) = NULL;
        expect_refusals(a, texts[i].name, "NULL");
    }
    a = good, a.keys = NULL, expect_refusals(a, "keys", "NULL");
    a = good, a.keys = (const char *[]){NULL}, expect_refusals(a, "keys", "NULL");
    a = good, a.bytes = NULL, expect_refusals(a, "bytes", "NULL");
    a = good, a.work = NULL, expect_refusals(a, "work", "NULL");
    a = good, a.made = NULL, expect_refusals(a, "made", "NULL");
    expect_no_effect(good);
}

TEST(every_function_refuses_text_that_is_not_utf8) {
    struct arguments good = good_arguments(), a;
    for (size_t i = 0; i < COUNT(texts); i++) {
        a = good, AT(const char *, a, texts[i]) = "caf\xe9";
        expect_refusals(a, texts[i].name, "UTF-8");
    }
    a = good, a.keys = (const char *[]){"\xed\xa0\x80"}, expect_refusals(a, "keys", "UTF-8");
    expect_no_effect(good);
}

TEST(every_function_refuses_a_duration_that_is_not_one) {
    struct arguments good = good_arguments(), a;
    const double bad[] = {NAN, 1e300};
    for (size_t i = 0; i < COUNT(bad); i++) {
        a = good, a.wait = bad[i], expect_refusals(a, "wait", "wait");
        a = good, a.ttl = bad[i], expect_refusals(a, "ttl", "ttl");
        a = good, a.by = bad[i], expect_refusals(a, "by", "by");
    }
    a = good, a.by = -1, expect_refusals(a, "by", "by");
    a = good, a.ttl = -1, expect_refusals(a, "ttl", "ttl");
    expect_no_effect(good);
}

TEST(an_option_that_is_unknown_or_of_the_wrong_type_is_named) {
    struct arguments a = good_arguments();
    a.options = options_of("colour=red " ONE_TICK);
    EACH_FUNCTION(f) {
        if (!takes(f, "options") || strstr(f->name, "options_set")) continue;
        ticklease_error error = 0;
        a.error = &error;
        SAME(f->call(&a), TICKLEASE_INVALID_ARGUMENT);
        CONTAINS(ticklease_error_message(error), "colour");
    }
    const char *bad[] = {"ttl=true",
                         "ttl=soon",
                         "ttl=nan",
                         "attempts=1.5",
                         "attempts=-1",
                         "spread=1",
                         "label=7",
                         "catch_up=true",
                         "retry_delay=-1",
                         "history=10001",
                         "checkpoint_per_tick=1"};
    for (size_t i = 0; i < COUNT(bad); i++) {
        ticklease_error error = 0;
        ticklease_options options = options_of(format(ONE_TICK " %s", about = bad[i]));
        SAME(ticklease_job_new(a.client, "j", options, a.made, &error), TICKLEASE_INVALID_ARGUMENT);
        CONTAINS(ticklease_error_message(error), format("%.*s", (int)strcspn(bad[i], "="), bad[i]));
    }
}

TEST(counts_and_times_out_of_range_are_refused) {
    static char bytes[64 * 1024 + 1];
    struct arguments a = good_arguments();
    const ticklease_status statuses[] = {
        ticklease_try_acquire(a.client, a.keys, 0, 0, 0, a.made, NULL),
        ticklease_try_acquire(a.client, a.keys, SIZE_MAX, 0, 0, a.made, NULL),
        ticklease_try_acquire(a.client, (const char *[]){""}, 1, 0, 0, a.made, NULL),
        ticklease_lease_save_checkpoint(a.lease, bytes, sizeof bytes, 0, NULL),
        ticklease_lease_save_checkpoint(a.lease, bytes, SIZE_MAX, 0, NULL),
        ticklease_ledger_put(a.ledger, "t", NULL, 0, 0, NULL),
        ticklease_ledger_put(a.ledger, "t", bytes, 257, 0, NULL),
        ticklease_job_try_tick(a.job, INT64_MAX, 0, a.made, NULL),
        ticklease_job_try_tick(a.job, INT64_MIN, 0, a.made, NULL),
        ticklease_probe_answer(a.probe, 0, NULL, NULL, 0, NULL),
        ticklease_probe_answer(a.probe, TICKLEASE_VERDICT_ALIVE, &a.bytes, NULL, 1, NULL),
        ticklease_renew(a.client, "no token", 0, 0, NULL),
        ticklease_lease_tick(lease_of(a.client, "plain", ""), NULL, NULL, NULL),
        ticklease_lease_cause(lease_of(a.client, "plain2", ""), a.made, NULL),
        ticklease_lease_hand_over(lease_of(a.client, "plain3", ""), NULL),
        ticklease_job_run_owed(a.job, INT64_MAX, a.work, NULL, 0, NULL),
        ticklease_job_ticks(a.job, INT64_MAX, 1, 0, a.made, NULL),
        ticklease_job_ticks(a.job, 0, SIZE_MAX, 0, a.made, NULL),
        ticklease_trigger(a.client, "held", INT64_MIN, 0, 0, 0, a.made, NULL),
        ticklease_trigger(a.client, "held", 1, INT64_MAX, 0, 0, a.made, NULL),
        ticklease_trigger(a.client, "held", 0, 1, 0, 0, a.made, NULL),
        ticklease_connect("nothing://here", 0, 0, a.made, NULL),
    };
    for (size_t i = 0; i < COUNT(statuses); i++) {
        about = format("call %zu", i);
        SAME(statuses[i], TICKLEASE_INVALID_ARGUMENT);
    }
    expect_no_effect(a);
}

TEST(a_function_with_no_status_gives_the_safe_answer_for_a_bad_handle) {
    ticklease_handle freed = lease_of(client_of("a"), "k", "");
    FREE(freed);
    const ticklease_handle bad[] = {0, 1, freed, ticklease_cancel_new(), UINT64_MAX};
    for (size_t i = 0; i < COUNT(bad); i++) {
        CHECK(!ticklease_lease_is_held(bad[i]));
        CHECK(ticklease_lease_is_stopping(bad[i]));
        CHECK(ticklease_lease_is_cancelled(bad[i]));
        CHECK(!ticklease_election_is_leader(bad[i]));
        CHECK(!ticklease_pin_is_held(bad[i]));
        CHECK(ticklease_probe_is_cancelled(bad[i]));
        CHECK(ticklease_text_data(bad[i]) == NULL);
        SAME(ticklease_text_length(bad[i]), 0);
        CONTAINS(ticklease_error_message(bad[i]), "not a live");
        SAME_TEXT(ticklease_error_details(bad[i]), "null");
        SAME_TEXT(ticklease_error_kind_name(bad[i]), "");
        SAME_TEXT(ticklease_error_reason_name(bad[i]), "");
    }
    FREE(0);
}

TEST(a_closed_client_gives_closed) {
    struct arguments a = local_arguments(client_of("a"));
    OK(ticklease_close, a.client, 0);
    OK(ticklease_close, a.client, 0);
    EACH_FUNCTION(f) {
        bool starts = strstr(f->name, "_start") || strstr(f->name, "_sweep");
        if (f->kind == ASKS || starts) SAME(f->call(&a), TICKLEASE_CLOSED);
    }
}
