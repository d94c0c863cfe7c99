/* Guesses the done-marker, the columns that say whether a row was sent, and tests its time. */
#include "ops/adopt/study.h"

#define ADDED_TIME "outbox_processed_at"

/* A time that is never NULL may be written with the row. Or the old relay has caught up, and then it is
 * mostly later than the row's creation. */
static bool test_filled(const struct study *study, const struct column *time, const char **doubt,
                        struct error *err)
{
    struct tally filled = {0};
    struct tally later = {0};

    if (!sample_tally(&study->sample, "filled", time, NULL, &filled, err) ||
        !sample_tally(&study->sample, "later", time, study->columns[ROLE_CREATED_AT], &later, err))
        return false;
    if (filled.rows && filled.matches == filled.rows && later.matches * 2 <= later.rows)
        *doubt = study_text("it is set in all %" G_GINT64_FORMAT " rows", filled.rows);
    return true;
}

/* Sets `*doubt` to the reason, if there is one, to think that an unsent row has the time set. */
static bool test_time(const struct study *study, const struct column *time, bool is_alone, const char **doubt,
                      struct error *err)
{
    g_autofree char *by_default = NULL;
    struct tally future = {0};

    if (!sample_default(&study->sample, time, &by_default, err) ||
        !sample_tally(&study->sample, "future", time, NULL, &future, err))
        return false;
    if (by_default)
        *doubt = study_text("it has the default %s", by_default);
    else if (future.matches)
        *doubt = study_text("it is in the future in %" G_GINT64_FORMAT " rows", future.matches);
    return *doubt || !is_alone || test_filled(study, time, doubt, err);
}

/* A time marks rows as sent only if nothing speaks against it: a wrong guess would lose every event. */
static bool propose_time(struct study *study, const struct column *time, bool is_alone, struct error *err)
{
    const char *doubt = NULL;

    if (!test_time(study, time, is_alone, &doubt, err))
        return false;
    if (!doubt) {
        study->columns[ROLE_PROCESSED_AT] = time;
        study_propose(study, "processed_at", study_spelt(time->name), NULL);
    } else if (is_alone) {
        study_ask(study, "processed_at", study_spelt(time->name),
                  study_text("Is %s NULL until a row was sent? A row in which it is set is never sent, "
                             "and %s. If it is, give the setting below. If not, name the time that is, "
                             "or write \"" ADDED_TIME "\" to send every row.",
                             time->name, doubt));
    } else {
        study_propose(study, NULL, NULL,
                      study_text("%s cannot serve as processed_at: %s.", time->name, doubt));
        return true;
    }
    g_hash_table_add(study->covered, (void *)time);
    return true;
}

static void propose_added_time(struct study *study)
{
    const struct relay *relay = study->relay;

    if (relay->deletes_sent)
        study_propose(study, "processed_at", ADDED_TIME,
                      study_text("%s deletes what it has sent, so every row is unsent. `outbox migrate` "
                                 "adds this column.",
                                 relay->name));
    else if (relay->progress)
        study_ask(study, "processed_at", ADDED_TIME,
                  study_text("No column says whether a row was sent. %s Delete the rows that were sent, "
                             "or they are sent again. Then give the setting below.",
                             relay->progress));
    else
        study_ask(study, "processed_at", NULL,
                  "No column plainly says whether a row was sent. Name its time below. If your relay "
                  "deletes what it has sent, write \"" ADDED_TIME "\". Or delete this comment, and "
                  "set status, or database.copy_from if the application deletes its own rows.");
}

bool propose_marker(struct study *study, struct error *err)
{
    bool asked = false;
    const struct column *time = guess_column(study, ROLE_PROCESSED_AT, &asked);
    const struct column *status = study->columns[ROLE_STATUS] = guess_column(study, ROLE_STATUS, &asked);

    if (time && !propose_time(study, time, !status, err))
        return false;
    if (!time && !status && !asked)
        propose_added_time(study);
    if (!status)
        return true;
    g_hash_table_add(study->covered, (void *)status);
    study_propose(study, "status", study_spelt(status->name), NULL);
    return propose_values(study, err);
}
