/* The log, metrics and the doctor. */
#include <ctype.h>
#include <stdio.h>

#include "support.h"

/* The first queued record that has this text, or "". */
static const char *find_record(const char *part, int32_t *level) {
    ticklease_text message;
    while (ticklease_log_next(0, level, &message) == TICKLEASE_OK) {
        const char *text = take_text(message);
        if (strstr(text, part)) return text;
    }
    return "";
}

static const char *break_down(ticklease_lease tick, void *context) {
    (void)tick, (void)context;
    return "disk full";
}

TEST(the_log_has_warnings_and_on_request_more) {
    int32_t level;
    ticklease_job job = job_of(client_of("a"), "job", ONE_TICK);
    SAME_TEXT(find_record("connected", &level), "");
    OK(ticklease_job_try_run, job, 0, break_down, NULL, 0);
    CONTAINS(find_record("disk full", &level), "tick failed");
    SAME(level, TICKLEASE_LOG_WARNING);
    ticklease_log_set_level(TICKLEASE_LOG_DEBUG);
    client_of("b");
    CONTAINS(find_record("connected", &level), "namespace=");
    SAME(level, TICKLEASE_LOG_DEBUG);
}

/* Makes a tick of the job fail, and gives the tick's time as the log writes it. */
static const char *fail_tick(ticklease_client client, const char *job) {
    OK(ticklease_job_try_run, job_of(client, job, ONE_TICK), 0, break_down, NULL, 0);
    return history_field(client, job, "0.tick");
}

/* The first queued record, as JSON, whose message has this text, or "". */
static const char *find_json(const char *part, int32_t *level) {
    for (ticklease_text text; ticklease_log_next_json(0, level, &text) == TICKLEASE_OK;) {
        const char *json = take_text(text);
        if (strstr(json_text(json, "message"), part)) return json;
    }
    return "";
}

TEST(a_record_is_one_line_or_json_with_its_fields_apart) {
    int32_t level = 0;
    ticklease_client client = client_of("a");
    const char *tick = fail_tick(client, "first");
    SAME_TEXT(
        find_record("tick failed", NULL),
        format("tick failed job=\"first\" tick=%s outcome=\"failure\" error=\"disk full\"", tick));
    tick = fail_tick(client, "second");
    const char *json = find_json("tick failed", &level);
    SAME(level, TICKLEASE_LOG_WARNING);
    SAME_TEXT(json_text(json, "message"), "tick failed");
    SAME_TEXT(
        json_text(json, "fields"),
        format(
            "{\"job\":\"second\",\"tick\":\"%s\",\"outcome\":\"failure\",\"error\":\"disk full\"}",
            tick));
    CONTAINS(json_text(json, "line"), "tick failed job=");
    SAME_TEXT(find_record("tick failed", NULL), "");
    ticklease_text text;
    SAME(ticklease_log_next_json(0, NULL, &text), TICKLEASE_EMPTY);
    SAME(ticklease_log_next_json(0, NULL, NULL), TICKLEASE_INVALID_ARGUMENT);
    SAME(ticklease_log_next_json(-1, NULL, &text), TICKLEASE_INVALID_ARGUMENT);
}

TEST(the_sum_of_a_burst_has_the_fields_of_its_last_record) {
    ticklease_client client;
    OK(ticklease_connect, "memory://", 0, 0, &client);
    ticklease_job job = job_of(client, "noisy", ONE_TICK);
    const char *sum = "";
    while (!*sum) {
        for (int i = 0; i < 20; i++) {
            ticklease_lease tick;
            OK(ticklease_job_force_tick, job, 0, &tick);
            OK(ticklease_lease_finish, tick, "broken", 0, NULL);
            FREE(tick);
        }
        /* A close ends the bursts. */
        OK(ticklease_close, client_of("b"), 0);
        sum = find_json("more records like this one, the last: tick failed", NULL);
    }
    SAME_TEXT(json_text(sum, "fields.job"), "noisy");
}

TEST(a_log_that_nobody_reads_is_bounded_and_counts_what_it_drops) {
    ticklease_log_set_level(TICKLEASE_LOG_DEBUG);
    for (int i = 0; i < 1100; i++) {
        ticklease_client client;
        OK(ticklease_connect, "memory://", 0, 0, &client);
        FREE(client);
    }
    int records = 0;
    const char *last = "";
    for (ticklease_text text; ticklease_log_next(0, NULL, &text) == TICKLEASE_OK; records++)
        last = take_text(text);
    SAME(records, 1024 + 1);
    CONTAINS(last, "were dropped");
}

TEST(info_and_the_doctor_describe_the_client) {
    ticklease_client client = client_of("a");
    double remaining;
    OK(ticklease_lease_remaining, lease_of(client, "k", "ttl=10m"), &remaining);
    CHECK(remaining > 400 && remaining <= 600);
    ticklease_text json;
    OK(ticklease_info, client, 0, &json);
    const char *info = take_text(json);
    SAME_TEXT(json_text(info, "owner"), "a");
    SAME_TEXT(json_text(info, "metrics.lease_grants"), "1");
    OK(ticklease_doctor, client, 0, &json);
    CONTAINS(take_text(json), "\"check\":\"lease\",\"severity\":\"ok\"");
}

TEST(every_status_has_the_name_of_its_constant) {
    FILE *abi = fopen(CHECKOUT "/bindings/c/abi.txt", "r");
    CHECK(abi);
    int named = 0, value;
    for (char line[512], name[64]; fgets(line, sizeof line, abi);) {
        if (sscanf(line, "TICKLEASE_%63s = %d", name, &value) != 2) continue;
        if (strstr(name, "VERDICT_") == name || strstr(name, "LOG_") == name) continue;
        for (char *letter = name; *letter; letter++) *letter = tolower(*letter);
        SAME_TEXT(ticklease_status_name(value), strstr(name, "skip_") == name ? name + 5 : name);
        named++;
    }
    fclose(abi);
    CHECK(named > 20);
    SAME_TEXT(ticklease_status_name(INT32_MIN), "unknown");
}

static void expect_words(ticklease_error error, const char *kind, const char *reason) {
    SAME_TEXT(ticklease_error_kind_name(error), kind);
    SAME_TEXT(ticklease_error_reason_name(error), reason);
    FREE(error);
}

TEST(an_error_has_the_word_for_its_kind_and_a_skip_the_word_for_its_reason) {
    ticklease_client client = client_of("a");
    ticklease_job job = job_of(client, "k", ONE_TICK);
    ticklease_lease tick, other;
    ticklease_error error;
    const char *key = "k";
    OK(ticklease_job_try_tick, job, 0, 0, &tick);
    SAME(ticklease_try_acquire(client, &key, 1, 0, 0, &other, &error), TICKLEASE_SKIP_BUSY);
    expect_words(error, "", "busy");
    ticklease_options brief = options_of("wait=0.01");
    SAME(ticklease_acquire(client, &key, 1, brief, 0, &other, &error), TICKLEASE_BUSY);
    expect_words(error, "busy", "");
    SAME(ticklease_lease_checkpoint(tick, &other, &error), TICKLEASE_EMPTY);
    expect_words(error, "", "");
    OK(ticklease_lease_release, tick, 0, NULL);
    SAME(ticklease_lease_ensure_held(tick, &error), TICKLEASE_LEASE_LOST);
    expect_words(error, "lease_lost", "");
    ticklease_queue queue = queue_of();
    OK(ticklease_job_try_tick_async, job, 0, 0, queue, 0);
    OK(ticklease_queue_next, queue, 30, NULL, NULL, &error);
    expect_words(error, "", "already_ran");
}

TEST(the_version_is_that_of_the_pkg_config_file) {
    SAME_TEXT(ticklease_version(), PACKAGE_VERSION);
}
