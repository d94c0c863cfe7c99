/* The parts that columns play, and which column of a user's table plays each. Pure; any thread. */
#pragma once

#include "store/table/column_forms.h"

enum role {
    ROLE_ID,
    ROLE_EVENT_TYPE,
    ROLE_TOPIC,
    ROLE_KEY,
    ROLE_PAYLOAD,
    ROLE_HEADERS,
    ROLE_CREATED_AT,
    ROLE_DELIVER_AT,
    ROLE_PROCESSED_AT,
    ROLE_STATUS,
    ROLE_RETRY_COUNT,
    ROLE_ERROR_MESSAGE,
    ROLE_LOCKED_BY,
    ROLE_LOCKED_UNTIL,
    ROLE_COUNT,
};

struct role_rule {
    const char *name;  /* of the setting in the group `columns`, and of the placeholder */
    size_t offset;     /* in struct column_settings */
    const char *types; /* `kinds` in words */
    const char *added; /* the type of the column outbox_<name> that stands in for a missing one; or NULL */
    struct column_forms forms;
    unsigned kinds;
    int min_characters;
    bool written; /* the publisher writes it */
    bool cleared; /* and writes NULL */
};

extern const struct role_rule role_rules[ROLE_COUNT];

/* Why the column cannot play the role, to be freed; NULL if it can. */
char *role_objection(enum role role, const struct column *column);

/* Fills `columns`, with NULL where the settings name none, or name the one that migrate adds.
 * A member of a JSON column, or a list of columns, is a derived column there. */
MUST_CHECK bool roles_assign(const struct table *table, const struct column_settings *settings,
                             const struct column *columns[ROLE_COUNT], struct error *err);

/* Whether the table has the columns of the classic table. If not, `err` says what it lacks. */
MUST_CHECK bool roles_are_classic(const struct table *table, struct error *err);

/* Whether any setting of the group `columns` is given. */
bool roles_are_set(const struct column_settings *settings);
