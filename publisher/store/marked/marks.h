/* What the marks of whole events and of branches share. Only for store/marked/. */
#pragma once

#include "store/marked/parts.h"

/* marks.c. Binds where the rows' events have landed, as sql/marked/mark.sql takes it. */
void marks_bind_landings(db_params *params, const GPtrArray *chunk);

/* For a retention of 0s. It passes over rows that are locked or have changed. */
MUST_CHECK bool marks_try_to_delete(struct marked *self, const GPtrArray *rows, struct error *err);

/* marks_of_branches.c. It moves to `edited` those whose rows were edited, and appends to `refused` those that
 * are locked. */
MUST_CHECK bool marks_note_branches(struct marked *self, GPtrArray *deliveries, GPtrArray *edited,
                                    GPtrArray *refused, struct error *err);
