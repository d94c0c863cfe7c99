/* Ends a session of the sign-in form for every instance, by a note in each outbox's database. Any thread. */
#pragma once

#include "admin/access.h"
#include "store/db.h"

/* Fails unless the visitor's session goes on, as far as that outbox knows. Sets `has_ended` if it does not.
 */
MUST_CHECK bool session_check(const struct visitor *visitor, struct db *db, _Atomic bool *has_ended,
                              struct error *err);

/* Whether any database that answers at once knows that it has ended. */
bool session_has_ended(const struct visitor *visitor, const GPtrArray *pools);

void session_sign_out(const struct visitor *visitor, const GPtrArray *pools, struct http_reply *reply);
