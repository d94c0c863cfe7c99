/* A throwaway outbox table beside the real one, for measuring. Main's thread. */
#pragma once

#include "base/settings.h"

struct scratch;

/* Finds the schema of the real table, of which it reads only the catalogue. Creates nothing yet. */
struct scratch *scratch_new(const struct database_settings *real, const char *name, struct error *err);
void scratch_free(struct scratch *scratch);

/* For a publisher of the scratch table. */
const struct database_settings *scratch_settings(const struct scratch *scratch);

bool scratch_real_is_append_only(const struct scratch *scratch);

/* It may be called again, to make the table append-only. */
MUST_CHECK bool scratch_create(struct scratch *scratch, bool append_only, struct error *err);
MUST_CHECK bool scratch_insert(struct scratch *scratch, int64_t events, int64_t keys, int64_t payload_bytes,
                               struct error *err);
MUST_CHECK bool scratch_empty(struct scratch *scratch, struct error *err);

/* Also after scratch_create has failed. */
MUST_CHECK bool scratch_drop(struct scratch *scratch, struct error *err);
