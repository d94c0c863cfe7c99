/* The study of one table, which the parts of a proposal share. Only for this folder; main's thread. */
#pragma once

#include "ops/adopt/entries.h"
#include "ops/adopt/relays.h"
#include "store/adopt/sample.h"

struct study {
    const struct table *table;
    const struct relay *relay;
    struct sample sample;
    struct proposal *proposal;
    const char *group; /* of the entries that are added next */
    bool is_classic;
    const struct column *columns[ROLE_COUNT];
    GHashTable *covered; /* the columns that a setting or a question speaks of */
};

/* study.c: the strings must last, as those below do. Without a name, an entry is only its note. */
void study_propose(struct study *study, const char *name, const char *value, const char *note);
void study_ask(struct study *study, const char *name, const char *suggestion, const char *note);

/* Formats a string that lasts as long as the process. */
const char *study_text(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Appends an item to a list with commas. */
void study_list(GString *list, const char *item);

/* A name as a setting takes it, in quotes only where it needs them. */
const char *study_spelt(const char *name);

/* proposal_columns.c: the one column that can play the role. Asks if there are several, and sets `*asked`. */
const struct column *guess_column(struct study *study, enum role role, bool *asked);
MUST_CHECK bool propose_roles(struct study *study, enum role first, enum role last, struct error *err);
void propose_header_columns(struct study *study);
void ask_about_the_rest(struct study *study);

/* proposal_marker.c: the status, its values, and the time of sending. */
MUST_CHECK bool propose_marker(struct study *study, struct error *err);

/* proposal_values.c: what each value of the status column means. */
MUST_CHECK bool propose_values(struct study *study, struct error *err);

/* Sets `*agree` to whether the rows bear out the classic table's numbers. */
MUST_CHECK bool test_classic_values(const struct study *study, bool *agree, struct error *err);
