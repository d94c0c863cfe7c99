/* A few connections to one database, lent to one thread at a time and opened when first needed. Any thread.
 */
#pragma once

#include "store/outboxes.h"

struct pool;
struct loan;

/* A pool for each of `databases`, which are as config_databases gives them, and must outlive the pools.
 * `lock_ms` is as for outboxes_connect. */
GPtrArray *pools_new(const GPtrArray *databases, const char *role, unsigned size, int lock_ms);
const GPtrArray *pool_entries(const struct pool *pool);

/* `timeout_ms` bounds the wait for a free connection, and each statement on it. */
struct loan *pool_borrow(struct pool *pool, int timeout_ms, struct error *err);
void loan_return(struct loan *loan);

typedef struct loan pool_loan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pool_loan, loan_return)

/* As outboxes_list. */
GPtrArray *loan_list(struct loan *loan, const struct settings *entry, const char *glob, enum schemas schemas,
                     struct error *err);

/* The connection, fitted to that outbox. Valid until the loan is returned or closed. */
struct db *loan_db(struct loan *loan, const struct settings *outbox);

/* The next statement connects anew. */
void loan_close(struct loan *loan);
