/*
 * Runs a job through the service's own Postgres connections, here a small pool over libpq.
 *
 *     cc -pthread examples/pool.c $(pkg-config --cflags --libs ticklease libpq) -o pool
 *     ./pool "host=db dbname=app" billing
 */
#define _POSIX_C_SOURCE 200809L

#include <libpq-fe.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <ticklease.h>

/* The library never has more loans than this under way. */
enum { WORKERS = 8 };

static const char *conninfo;

/* These two stand for the service's pool. */
static PGconn *idle;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;

static PGconn *swap_idle(PGconn *connection) {
    pthread_mutex_lock(&idle_lock);
    PGconn *old = idle;
    idle = connection;
    pthread_mutex_unlock(&idle_lock);
    return old;
}

static PGconn *borrow(void) {
    PGconn *connection = swap_idle(NULL);
    return connection ? connection : PQconnectdb(conninfo);
}

static void give_back(PGconn *connection, bool is_broken) {
    PQfinish(is_broken ? connection : swap_idle(connection));
}

/* The last result of the SQL, or NULL if the connection fails or is silent for too long. */
static PGresult *run(PGconn *connection, const char *sql, double timeout) {
    struct pollfd readable = {.fd = PQsocket(connection), .events = POLLIN};
    PGresult *last = NULL;
    bool is_sound = PQsendQuery(connection, sql);
    while (is_sound) {
        if (PQisBusy(connection)) {
            is_sound = poll(&readable, 1, (int)(timeout * 1000)) > 0 && PQconsumeInput(connection);
            continue;
        }
        PGresult *next = PQgetResult(connection);
        if (!next) return last;
        PQclear(last);
        last = next;
    }
    PQclear(last);
    return NULL;
}

static void answer(ticklease_loan loan, PGconn *connection) {
    ticklease_text sql = 0;
    bool wants_value = false;
    double timeout = 0;
    ticklease_loan_statement(loan, &sql, NULL);
    ticklease_loan_wants_value(loan, &wants_value, NULL);
    ticklease_loan_timeout(loan, &timeout, NULL);

    PGresult *result = run(connection, ticklease_text_data(sql), timeout);
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) {
        ticklease_loan_answer(loan, wants_value ? PQgetvalue(result, 0, 0) : "", NULL);
    } else {
        const char *message = result ? PQresultErrorMessage(result) : "the server did not answer";
        ticklease_loan_fail(loan, PQresultErrorField(result, PG_DIAG_SQLSTATE), message, NULL);
    }
    PQclear(result);
    ticklease_free(sql);
}

static void serve(ticklease_loan loan) {
    PGconn *connection = borrow();
    bool has_statement = false, is_broken = true;
    if (PQstatus(connection) == CONNECTION_OK) {
        while (ticklease_loan_next(loan, 0, &has_statement, NULL) == TICKLEASE_OK && has_statement)
            answer(loan, connection);
        ticklease_loan_is_broken(loan, &is_broken, NULL);
    } else {
        ticklease_loan_fail(loan, NULL, PQerrorMessage(connection), NULL);
    }
    give_back(connection, is_broken);
}

static void *lend(void *pool) {
    ticklease_loan loan;
    while (ticklease_pool_next(*(ticklease_pool *)pool, 0, &loan, NULL) == TICKLEASE_OK) {
        serve(loan);
        ticklease_free(loan);
    }
    return NULL;
}

static const char *clean_up(ticklease_lease tick, void *output) {
    (void)tick;
    return fputs("cleaned up\n", output) < 0 ? "the report could not be written" : NULL;
}

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: pool CONNINFO NAMESPACE\n", stderr), 2;
    conninfo = argv[1];
    ticklease_pool pool = 0;
    ticklease_pool_new(&pool, NULL);
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&workers[i], NULL, lend, &pool) != 0) return 1;

    ticklease_options where = ticklease_options_new(), when = ticklease_options_new();
    ticklease_options_set_text(where, "namespace", argv[2], NULL);
    ticklease_options_set_text(where, "timeout", "20s", NULL);
    ticklease_options_set_text(when, "every", "1d", NULL);
    ticklease_client client = 0;
    ticklease_job job = 0;
    ticklease_error error = 0;
    ticklease_status status = ticklease_pool_connect(pool, where, 0, &client, &error);
    if (status == TICKLEASE_OK) status = ticklease_job_new(client, "cleanup", when, &job, &error);
    if (status == TICKLEASE_OK) status = ticklease_job_try_run(job, 0, clean_up, stdout, 0, &error);
    if (status != TICKLEASE_OK) puts(ticklease_error_message(error));

    /* The client first: it needs a connection to release its leases. */
    if (client) ticklease_close(client, 0, NULL);
    ticklease_pool_close(pool, NULL);
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
    PQfinish(swap_idle(NULL));
    ticklease_handle handles[] = {error, job, client, when, where, pool};
    for (int i = 0; i < 6; i++) ticklease_free(handles[i]);
    return status < 0;
}
