/* Waits for libpq's answers without ever blocking past a deadline. For connection.c, on its thread. */
#pragma once

#include "base/error.h"
#include "pg/result.h"

#include <libpq-fe.h>

struct wire {
    PGconn *server;
    int patience_ms; /* how long the server may be silent; 0 is for ever */
};

/* Reads all the results of the next statement, and returns the last; NULL if any failed.
 * With a taker, the rows go to it instead. */
PGresult *wire_finish(const struct wire *wire, const struct row_taker *taker, struct error *err);

/* Reads the end of a pipeline, and leaves pipeline mode. */
MUST_CHECK bool wire_end_pipeline(const struct wire *wire, struct error *err);

/* Fills `err` from the connection's own message, and returns false. */
bool wire_lost(const struct wire *wire, struct error *err);

void wire_set_last_deadline(int64_t deadline_ms);
