/* The page's sessions that were signed out, for a day. On the connection's thread. */
#pragma once

#include "store/db.h"

MUST_CHECK bool store_session_end(struct db *db, const char *session, struct error *err);
MUST_CHECK bool store_session_has_ended(struct db *db, const char *session, bool *has_ended,
                                        struct error *err);
