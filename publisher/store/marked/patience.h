/* Waiting for rows that another transaction has locked. The publisher never waits for one inside PostgreSQL,
 * where it would hold its other rows meanwhile: its statements pass over such rows, and are run again. Only
 * for store/. */
#pragma once

#include "pg/params.h"
#include "store/db.h"

/* Pauses before the pass that follows `pass`, which counts from 0. After a few seconds it fails instead. */
MUST_CHECK bool patience_pause(int pass, struct error *err);

/* Runs a statement until it returns 0, as the count of the rows that it has left to do. */
MUST_CHECK bool patience_execute(struct db *db, const char *statement, db_params *params, struct error *err);
