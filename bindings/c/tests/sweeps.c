/* What the shared scenarios leave out of sweeps: binary ids, probes that fail, and `under`. */
#include "support.h"

static ticklease_task sweep_of(ticklease_ledger ledger, const char *settings,
                               ticklease_lease under) {
    ticklease_task sweep;
    OK(ticklease_ledger_sweep, ledger, options_of(settings), under, 0, &sweep);
    return sweep;
}

static const char *report(ticklease_task sweep, const char *path) {
    ticklease_probe probe;
    ticklease_error end;
    SAME(ticklease_task_next(sweep, 0, &probe, &end), TICKLEASE_DONE);
    return json_text(ticklease_error_details(end), path);
}

static bool has(ticklease_ledger ledger, const char *id) {
    ticklease_text json;
    OK(ticklease_ledger_get, ledger, "t", id, 2, 0, &json);
    return strcmp(take_text(json), "null") != 0;
}

TEST(a_sweep_keeps_the_binary_ids_that_are_alive_or_pinned) {
    ticklease_ledger ledger = ledger_of(client_of("a"));
    ticklease_pin pin;
    ticklease_text text;
    OK(ticklease_ledger_put, ledger, "t", "\0a", 2, 0);
    OK(ticklease_ledger_put, ledger, "t", "\0b", 2, 0);
    OK(ticklease_ledger_admit, ledger, "t", "\0\xff", 2, 0, &pin);
    OK(ticklease_ledger_targets, ledger, 0, &text);
    SAME_TEXT(json_text(take_text(text), "0.name"), "t");

    ticklease_task sweep = sweep_of(ledger, "", 0);
    ticklease_probe probe = next_work(sweep);
    OK(ticklease_probe_target, probe, &text);
    SAME_TEXT(take_text(text), "t");
    OK(ticklease_probe_answer, probe, TICKLEASE_VERDICT_ALIVE, (const void *[]){"\0b"},
       (size_t[]){2}, 1);
    OK(ticklease_probe_answer, probe, TICKLEASE_VERDICT_GONE, NULL, NULL, 0);
    SAME_TEXT(report(sweep, "0.outcome"), "alive");
    CHECK(!has(ledger, "\0a") && has(ledger, "\0b") && has(ledger, "\0\xff"));
}

TEST(freeing_a_pin_finishes_it_unless_it_was_left_to_expire) {
    ticklease_ledger ledger = ledger_of(client_of("a"));
    ticklease_pin left, freed;
    bool flag = false;
    OK(ticklease_ledger_admit, ledger, "t", "left", 4, 0, &left);
    OK(ticklease_ledger_admit, ledger, "t", "freed", 5, 0, &freed);
    OK(ticklease_pin_keep, left, NULL);
    FREE(left);
    FREE(freed);
    EVENTUALLY((ticklease_ledger_tombstone(ledger, "t", "freed", 5, 0, &flag, NULL), flag));
    OK(ticklease_ledger_tombstone, ledger, "t", "left", 4, 0, &flag);
    CHECK(!flag);
}

TEST(a_probe_that_fails_is_freed_or_times_out_deletes_nothing) {
    ticklease_ledger ledger = ledger_of(client_of("a"));
    OK(ticklease_ledger_put, ledger, "t", "id", 2, 0);
    ticklease_task sweep = sweep_of(ledger, "", 0);
    OK(ticklease_probe_fail, next_work(sweep), "refused");
    CONTAINS(report(sweep, "0.error"), "refused");

    sweep = sweep_of(ledger, "probe_timeout=10m", 0);
    FREE(next_work(sweep));
    SAME_TEXT(report(sweep, "0.outcome"), "unknown");

    sweep = sweep_of(ledger, "probe_timeout=2", 0);
    ticklease_probe late = next_work(sweep);
    ticklease_queue queue = queue_of();
    ticklease_handle result;
    OK(ticklease_probe_wait_cancelled_async, late, 0, queue, 0);
    OK(ticklease_queue_next, queue, 30, NULL, NULL, &result);
    CHECK(ticklease_probe_is_cancelled(late));
    OK(ticklease_probe_answer, late, TICKLEASE_VERDICT_GONE, NULL, NULL, 0);
    SAME_TEXT(report(sweep, "0.outcome"), "unknown");
    CHECK(has(ledger, "id"));
}

TEST(a_sweep_that_was_stopped_or_lost_its_lease_applies_no_verdict) {
    ticklease_client client = client_of("a");
    ticklease_ledger ledger = ledger_of(client);
    OK(ticklease_ledger_put, ledger, "t", "id", 2, 0);
    for (int is_lost = 0; is_lost < 2; is_lost++) {
        ticklease_lease lease = lease_of(client, format("sweeper%d", is_lost), "");
        ticklease_task sweep = sweep_of(ledger, "", lease);
        ticklease_probe probe = next_work(sweep);
        if (is_lost) OK(ticklease_lease_release, lease, 0, NULL);
        else OK(ticklease_task_stop, sweep, 0);
        OK(ticklease_probe_answer, probe, TICKLEASE_VERDICT_GONE, NULL, NULL, 0);
        SAME(ticklease_task_next(sweep, 0, &probe, NULL),
             is_lost ? TICKLEASE_LEASE_LOST : TICKLEASE_CANCELLED);
        CHECK(has(ledger, "id"));
    }
}
