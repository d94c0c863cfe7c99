/* Makes a delivery of a row that sql/marked/bounded.sql returns. Only for store/marked/. */
#pragma once

#include "store/marked/parts.h"

/* The columns of sql/marked/bounded.sql, and then those of the first row of a scan. */
enum column {
    REFERENCE,
    ATTEMPTS,
    IS_FOREIGN,
    CREATED_AT,
    DELIVER_AT,
    IS_DELAYED,
    ID,
    EVENT_TYPE,
    TOPIC,
    TRANSACTION,
    ERROR,
    DELIVERIES,
    KEY,
    HEADERS,
    PAYLOAD,
    PAYLOAD_BYTES,
    PAYLOAD_IS_TEXT,
    OVERSIZE,

    SEEN = REFERENCE,
    PAUSES = PAYLOAD_BYTES,
};

/* Binds that statement's parameters, for at most `count` rows. */
void row_bind_bounds(db_params *params, const struct marked *self, int64_t max_bytes, guint count);

/* What the row's delivery takes in memory. */
int64_t row_size(const pg_result *row);

struct delivery *row_read(const pg_result *row, const struct settings *settings);

/* Takes over the reason. */
void row_reject(struct delivery *delivery, char *reason);

/* Whether a statement has failed for bad data, a limit of the server's, damage, or too much time. */
bool row_may_be_at_fault(const struct error *err);
