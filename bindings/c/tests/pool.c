/* Lending connections. The tests play the server; examples/pool.c has a real one. */
#include "support.h"

static ticklease_pool pool_of(void) {
    ticklease_pool pool;
    OK(ticklease_pool_new, &pool);
    return pool;
}

static bool has_statement(ticklease_loan loan) {
    bool answer;
    OK(ticklease_loan_next, loan, 0, &answer);
    return answer;
}

static bool is_broken(ticklease_loan loan) {
    bool answer;
    OK(ticklease_loan_is_broken, loan, &answer);
    return answer;
}

static void expect_failure(ticklease_queue queue, ticklease_status expected, const char *words) {
    ticklease_status status;
    ticklease_error error;
    OK(ticklease_queue_next, queue, 30, NULL, &status, &error);
    CONTAINS(ticklease_error_message(error), words);
    SAME(status, expected);
}

TEST(a_login_that_fails_is_reported_in_the_drivers_words) {
    ticklease_queue queue = queue_of();
    OK(ticklease_loan_fail, first_loan(pool_of(), queue), "28P01", "wrong\npassword");
    expect_failure(queue, TICKLEASE_AUTH, "the service's pool: wrong password");
}

TEST(a_password_that_the_driver_repeats_is_left_out) {
    ticklease_queue queue = queue_of();
    OK(ticklease_loan_fail, first_loan(pool_of(), queue), NULL, "bad URL pg://app:hunter2@db/app");
    expect_failure(queue, TICKLEASE_UNAVAILABLE, "bad URL pg://app:***");
}

TEST(a_server_of_another_kind_is_named_and_its_connection_goes_back) {
    ticklease_queue queue = queue_of();
    ticklease_loan loan = first_loan(pool_of(), queue);
    CHECK(has_statement(loan));
    ticklease_text statement;
    OK(ticklease_loan_statement, loan, &statement);
    SAME_TEXT(take_text(statement), "select version()");
    OK(ticklease_loan_answer, loan, "Abacus 1.0");
    CHECK(!has_statement(loan) && !is_broken(loan));
    expect_failure(queue, TICKLEASE_UNSUPPORTED, "Abacus 1.0");
}

TEST(a_statement_that_gets_no_answer_fails_and_its_connection_is_broken) {
    ticklease_queue queue = queue_of();
    ticklease_loan loan = first_loan(pool_of(), queue);
    CHECK(has_statement(loan));
    CHECK(!has_statement(loan) && is_broken(loan));
    expect_failure(queue, TICKLEASE_UNAVAILABLE, "without an answer");
}

static ticklease_status run_pool_next(struct call *call) {
    return ticklease_pool_next(call->on, 0, &call->result, NULL);
}

TEST(freeing_a_pool_ends_the_waits_of_both_sides) {
    ticklease_queue queue = queue_of();
    struct call call = {.run = run_pool_next, .on = pool_of()};
    ticklease_loan loan = first_loan(call.on, queue);
    block_in(&call);
    FREE(call.on);
    SAME(join(&call), TICKLEASE_CLOSED);
    expect_failure(queue, TICKLEASE_UNAVAILABLE, "closed");
    CHECK(!has_statement(loan) && !is_broken(loan));
}
