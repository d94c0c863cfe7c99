/* Guesses what each value of the status column means, and tests that against the rows. */
#include "ops/adopt/study.h"

#include "ops/adopt/vocabulary.h"
#include "store/table/mapping.h"

#include <assert.h>
#include <string.h>

struct guess {
    const struct status_value *value;
    bool is_known;
    enum event_status status;
    bool is_interim;   /* pending, but not the value to write */
    const char *doubt; /* why the user has to confirm it, or NULL */
};

struct guesses {
    const struct column *status;
    const struct column *time; /* or NULL */
    bool is_classic;
    GArray *values;
    GArray *all; /* of struct guess, for each value but NULL */
    int64_t timed_without_status;
};

static struct guess *guess_at(const struct guesses *guesses, unsigned i)
{
    return &g_array_index(guesses->all, struct guess, i);
}

static void guesses_clear(struct guesses *guesses)
{
    g_array_unref(guesses->all);
    g_array_unref(guesses->values);
}

/* The two values of a flag, unset and set; NULL if the column is none. */
static char *const *flag_values(const struct column *status, bool *means_sent)
{
    static char *const of_boolean[] = {"false", "true", NULL};
    static char *const of_integer[] = {"0", "1", NULL};
    bool is_named_so = vocabulary_flag(status->name, means_sent);

    if (status->kind == COLUMN_BOOLEAN)
        return of_boolean;
    return status->kind == COLUMN_INTEGER && is_named_so ? of_integer : NULL;
}

/* Only the numbers of a flag and of the classic table are known to mean anything. */
static struct guess guess_by_name(const struct guesses *guesses, const struct status_value *value)
{
    struct guess guess = {.value = value};
    const char *text = value->text;
    bool means_sent = true;
    char *const *flag = flag_values(guesses->status, &means_sent);

    if (guesses->is_classic) {
        guess.is_known = *text >= '0' && *text <= '2' && !text[1];
        guess.status = guess.is_known ? (enum event_status)(*text - '0') : EVENT_PENDING;
    } else if (flag) {
        guess.is_known = g_strv_contains((const char *const *)flag, text);
        guess.status = strcmp(text, flag[means_sent]) == 0 ? EVENT_PROCESSED : EVENT_PENDING;
    } else {
        guess.is_known = vocabulary_status(text, &guess.status, &guess.is_interim) && !strchr(text, ',');
    }
    return guess;
}

/* Counts the values whose names say `status`, and their rows. */
static struct tally named(const struct guesses *guesses, enum event_status status)
{
    struct tally tally = {0};

    for (unsigned i = 0; i < guesses->all->len; i++) {
        struct guess guess = guess_by_name(guesses, guess_at(guesses, i)->value);

        if (guess.is_known && !guess.is_interim && guess.status == status) {
            tally.matches++;
            tally.rows += guess.value->rows;
        }
    }
    return tally;
}

/* No loss: a value is taken for sent only if no row and no default speaks against it, and if either its rows
 * have their time of sending, or its name can mean nothing else. In doubt it is suggested as pending, unless
 * most of its rows have that time. */
static void test_processed(const struct guesses *guesses, struct guess *guess)
{
    const struct status_value *value = guess->value;
    bool has_rival = named(guesses, EVENT_PROCESSED).matches > 1;
    bool stands_for_pending = !named(guesses, EVENT_PENDING).matches;
    bool is_borne_out = value->timed && !vocabulary_is_ambiguous(guesses->time->name);

    assert(guess->status == EVENT_PROCESSED);
    if (guesses->time && value->timed < value->rows)
        guess->doubt = study_text("sounds sent, but %s is NULL in %" G_GINT64_FORMAT " of them",
                                  guesses->time->name, value->rows - value->timed);
    else if (value->is_default)
        guess->doubt = "sounds sent, but is the default of a new row";
    else if (!is_borne_out && vocabulary_is_ambiguous(value->text) && (has_rival || stands_for_pending))
        guess->doubt = "can mean sent, or written and still to be sent";
    if (guess->doubt && !(is_borne_out && value->timed * 2 > value->rows))
        guess->status = EVENT_PENDING;
}

static void test(const struct guesses *guesses, struct guess *guess)
{
    const struct status_value *value = guess->value;

    if (!guess->is_known) {
        guess->doubt = value->timed
                           ? study_text("has no known meaning, and %s is set in %" G_GINT64_FORMAT " of them",
                                        guesses->time->name, value->timed)
                           : "has no known meaning";
    } else if (guess->status == EVENT_PROCESSED) {
        test_processed(guesses, guess);
    } else if (value->timed &&
               (guess->status == EVENT_PENDING || (guesses->is_classic && guess->status == EVENT_FAILED &&
                                                   !named(guesses, EVENT_PROCESSED).rows))) {
        guess->doubt = study_text("is taken for %s, but %s is set in %" G_GINT64_FORMAT " of them",
                                  mapping_status_names[guess->status], guesses->time->name, value->timed);
    }
}

/* The values that the column is known to take, whatever its rows hold. */
static char **expected_values(const struct study *study, const struct column *status)
{
    bool means_sent = true;
    char *const *flag = flag_values(status, &means_sent);
    bool is_known = study->relay->statuses && status->kind == COLUMN_TEXT;

    if (flag)
        return g_strdupv((char **)flag);
    return g_strsplit(study->is_classic ? "0 1 2" : is_known ? study->relay->statuses : "", " ", -1);
}

static bool guess_values(const struct study *study, struct guesses *guesses, struct error *err)
{
    g_auto(GStrv) expected = expected_values(study, guesses->status);

    guesses->is_classic = study->is_classic;
    guesses->values = sample_values(&study->sample, guesses->status, guesses->time, expected, err);
    if (!guesses->values)
        return false;
    guesses->all = g_array_new(FALSE, FALSE, sizeof(struct guess));
    for (unsigned i = 0; i < guesses->values->len; i++) {
        const struct status_value *value = &g_array_index(guesses->values, struct status_value, i);

        if (value->text) {
            struct guess guess = guess_by_name(guesses, value);

            g_array_append_val(guesses->all, guess);
        } else {
            guesses->timed_without_status = value->timed;
        }
    }
    for (unsigned i = 0; i < guesses->all->len; i++)
        test(guesses, guess_at(guesses, i));
    return true;
}

/* The values that are taken for `status`, with one that may be written first. NULL if there is none. */
static const char *list_values(const struct guesses *guesses, enum event_status status, bool *has_interim)
{
    g_autoptr(GString) list = g_string_new(NULL);

    *has_interim = false;
    for (int interim = 0; interim <= 1; interim++)
        for (unsigned i = 0; i < guesses->all->len; i++) {
            const struct guess *guess = guess_at(guesses, i);

            if (guess->is_known && guess->status == status && guess->is_interim == interim &&
                (list->len || !interim)) {
                study_list(list, guess->value->text);
                *has_interim |= guess->is_interim;
            }
        }
    return list->len ? g_intern_string(list->str) : NULL;
}

/* Every doubt in one question; NULL if there is none. */
static const char *question(const struct guesses *guesses)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < guesses->all->len; i++) {
        const struct guess *guess = guess_at(guesses, i);

        if (guess->doubt)
            g_string_append_printf(text, "%s (%" G_GINT64_FORMAT " rows) %s. ", guess->value->text,
                                   guess->value->rows, guess->doubt);
    }
    if (!text->len)
        return NULL;
    return study_text("%sList each value under pending, processed, failed or cancelled, and give the "
                      "setting below. Only pending rows are sent. If %s is not about sending, remove it "
                      "as status, with its values and this comment.",
                      text->str, guesses->status->name);
}

static void propose_list(struct study *study, const struct guesses *guesses, enum event_status status)
{
    const char *name = mapping_status_names[status];
    bool has_interim = false;
    const char *list = list_values(guesses, status, &has_interim);
    const char *doubts = status == EVENT_PENDING ? question(guesses) : NULL;

    if (doubts)
        study_ask(study, name, list, doubts);
    else if (list)
        study_propose(study, name, list,
                      has_interim ? "A row that is left at any of these is sent, perhaps again." : NULL);
    else if (status <= EVENT_PROCESSED)
        study_ask(study, name, NULL, study_text("Which value does a %s row have? Give it below.", name));
}

bool propose_values(struct study *study, struct error *err)
{
    struct guesses guesses = {.status = study->columns[ROLE_STATUS],
                              .time = study->columns[ROLE_PROCESSED_AT]};
    bool means_sent = true;

    if (!guess_values(study, &guesses, err))
        return false;
    flag_values(guesses.status, &means_sent);
    if (guesses.status->kind != COLUMN_BOOLEAN || !means_sent || question(&guesses))
        for (enum event_status status = 0; status <= EVENT_CANCELLED; status++)
            propose_list(study, &guesses, status);
    if (guesses.timed_without_status)
        study_ask(study, NULL, NULL,
                  study_text("%" G_GINT64_FORMAT " rows have %s set and %s NULL, and a row without a "
                             "status is sent. If they were sent already, give them a processed status. "
                             "Then delete this comment.",
                             guesses.timed_without_status, guesses.time->name, guesses.status->name));
    guesses_clear(&guesses);
    return true;
}

bool test_classic_values(const struct study *study, bool *agree, struct error *err)
{
    struct guesses guesses = {.status = table_column(study->table, "status"),
                              .time = table_column(study->table, "processed_at")};

    assert(study->is_classic);
    if (!guess_values(study, &guesses, err))
        return false;
    *agree = !question(&guesses);
    guesses_clear(&guesses);
    return true;
}
