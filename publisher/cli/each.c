#include "cli/each.h"

#include "cli/output.h"
#include "ops/members.h"
#include "ops/pool.h"
#include "ops/several.h"

#include <stdio.h>
#include <unistd.h>

enum {
    LOCK_MS = 2000,
    LIST_MS = 30000,
    OUTBOXES_A_SESSION = 100, /* PostgreSQL keeps the plans for each until the session ends */
};

struct shown {
    json_t *result;
    void (*print)(json_t *result);
};

/* The command's run for one outbox, or for an entry whose schemas cannot be listed. */
struct visit {
    struct pool *pool;
    const struct settings *entry;
    const struct settings *outbox; /* NULL for such an entry */
    bool succeeded;
    struct shown shown;
    struct error *failure; /* NULL if there is none, or the result tells of it */
};

struct each {
    const struct invocation *invocation;
    GPtrArray *pools;
};

bool command_show(const struct invocation *invocation, json_t *result, void (*print)(json_t *result))
{
    g_assert(!invocation->shown->result);
    *invocation->shown = (struct shown){json_incref(result), print};
    return result != NULL;
}

static struct visit *visit_at(const GArray *visits, guint index)
{
    return &g_array_index(visits, struct visit, index);
}

static const char *name_of(const struct visit *visit)
{
    return (visit->outbox ?: visit->entry)->name;
}

static void visit_clear(void *pointer)
{
    struct visit *visit = pointer;

    if (visit->outbox)
        outboxes_unref(visit->outbox);
    json_decref(visit->shown.result);
    g_free(visit->failure);
}

static void plan_entry(const struct command *command, struct pool *pool, const struct settings *entry,
                       GArray *visits)
{
    struct error err;
    g_autoptr(pool_loan) loan = pool_borrow(pool, LIST_MS, &err);
    g_autoptr(GPtrArray) outboxes =
        !entry->database.schemas || config_require(config_of_entry(entry), USES_DATABASE, &err)
            ? loan_list(loan, entry, NULL, command->schemas, &err)
            : NULL;

    if (!outboxes)
        g_array_append_vals(visits, &(struct visit){pool, entry, .failure = g_memdup2(&err, sizeof err)}, 1);
    else if (outboxes->len == 0 && !entry->wanted)
        log_warning("\"%s\" has no outbox: no schema%s matches \"%s\"", entry->name,
                    command->schemas == SCHEMAS_ALL ? "" : " with the table", entry->database.schemas);
    for (guint i = 0; outboxes && i < outboxes->len; i++)
        g_array_append_vals(visits, &(struct visit){pool, entry, .outbox = outboxes_ref(outboxes->pdata[i])},
                            1);
}

/* What makes the invocation one for exactly one outbox, as it is typed after the command's name; or NULL. */
static char *limit_to_one(const struct invocation *invocation)
{
    for (const struct flag *flag = invocation->command->flags; flag && flag->name; flag++)
        if (flag->is_for_one && flag_is_given(invocation, flag->name))
            return g_strconcat(" --", flag->name, NULL);
    return invocation->command->scope == SCOPE_ONE ? g_strdup("") : NULL;
}

static bool plan(const struct each *each, GArray *visits, struct error *err)
{
    const struct command *command = each->invocation->command;
    const struct settings *top = each->invocation->settings;

    if (top->is_named && command->scope == SCOPE_CHOSEN && !top->wanted) {
        error_set(err, ERROR_USAGE, "there are several outboxes, so `outbox %s` needs --outbox",
                  command->name);
        return error_hint(err, "give a name that `outbox status` lists, or a pattern such as '*'");
    }
    for (guint i = 0; i < each->pools->len; i++) {
        const GPtrArray *entries = pool_entries(each->pools->pdata[i]);

        for (guint j = 0; j < entries->len; j++)
            if (outboxes_may_match(entries->pdata[j], NULL))
                plan_entry(command, each->pools->pdata[i], entries->pdata[j], visits);
    }
    if (visits->len == 0)
        return top->wanted ? outboxes_none_match(top->wanted, err) : outboxes_none_found(err);
    g_autofree char *limit = limit_to_one(each->invocation);
    if (!limit || visits->len == 1)
        return true;
    error_set(err, ERROR_USAGE, "`outbox %s%s` is for one outbox, and there are %u", command->name, limit,
              visits->len);
    return error_hint(err, "name one with --outbox");
}

static void run_one(const struct invocation *whole, struct visit *visit, bool closes)
{
    const struct command *command = whole->command;
    struct invocation invocation = *whole;
    struct error err = {0};
    g_autoptr(pool_loan) loan =
        command->statement_ms ? pool_borrow(visit->pool, command->statement_ms, &err) : NULL;

    invocation.settings = visit->outbox;
    invocation.config = config_of_entry(visit->entry);
    invocation.db = loan ? loan_db(loan, visit->outbox) : NULL;
    invocation.shown = &visit->shown;
    visit->succeeded = command->run(&invocation, &err);
    if (!visit->succeeded && err.kind != ERROR_NONE)
        visit->failure = g_memdup2(&err, sizeof err);
    if (loan && closes)
        loan_close(loan);
}

static void run_each(const struct invocation *invocation, GArray *visits, bool is_repeated)
{
    for (guint i = 0; i < visits->len; i++) {
        struct visit *visit = visit_at(visits, i);
        bool is_last = i + 1 == visits->len || visit_at(visits, i + 1)->pool != visit->pool;

        if (!visit->outbox)
            continue;
        log_set_outbox(settings_label(visit->outbox));
        if (invocation->command->logs_progress && visits->len > 1)
            log_info("outbox %u of %u", i + 1, visits->len);
        run_one(invocation, visit, !is_repeated && (is_last || (i + 1) % OUTBOXES_A_SESSION == 0));
    }
    log_set_outbox(NULL);
}

static json_t *gather_reports(const GArray *visits)
{
    json_auto_t *reports = json_array();

    for (guint i = 0; i < visits->len; i++) {
        const struct visit *visit = visit_at(visits, i);

        if (visit->shown.result || visit->failure)
            several_add(reports, name_of(visit), visit->shown.result, visit->failure);
    }
    return several_wrap(reports);
}

static bool is_empty(const struct command *command, const struct visit *visit)
{
    return visit->shown.result && command->is_empty && command->is_empty(visit->shown.result);
}

/* Leaves out the visits with an empty result, but for one if that is all there is. */
static void drop_empty(const struct command *command, GArray *visits)
{
    for (guint i = visits->len; i-- > 0 && visits->len > 1;)
        if (is_empty(command, visit_at(visits, i)))
            g_array_remove_index(visits, i);
}

static void print_results(const struct command *command, const GArray *visits, bool has_headings)
{
    for (guint i = 0, printed = 0; i < visits->len; i++) {
        const struct visit *visit = visit_at(visits, i);

        if (!visit->shown.result)
            continue;
        if (printed++ > 0)
            putchar('\n');
        if (has_headings && !is_empty(command, visit))
            output_line("== %s", name_of(visit));
        visit->shown.print(visit->shown.result);
    }
}

static void show(const struct invocation *invocation, GArray *visits, bool is_repeated)
{
    const struct command *command = invocation->command;
    bool is_named = invocation->settings->is_named;
    json_auto_t *all = is_named ? gather_reports(visits) : json_incref(visit_at(visits, 0)->shown.result);

    drop_empty(command, visits);
    if (is_repeated && !invocation->json && all)
        fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
    if (invocation->json && all)
        (is_repeated ? output_json_line : output_json)(all);
    else if (visits->len > 1 && command->print_all)
        command->print_all(json_object_get(all, "outboxes"));
    else
        print_results(command, visits, is_named);
}

/* The failure that every visit had, as with a mistake in a flag; or NULL. */
static const struct error *common_failure(const GArray *visits)
{
    const struct error *first = visits->len > 0 ? visit_at(visits, 0)->failure : NULL;

    for (guint i = 1; first && i < visits->len; i++)
        if (!visit_at(visits, i)->failure ||
            !g_str_equal(visit_at(visits, i)->failure->message, first->message))
            return NULL;
    return first;
}

static bool conclude(const GArray *visits, guint total, struct error *err)
{
    const struct error *common = common_failure(visits);
    g_autoptr(GString) names = g_string_new(NULL);
    bool succeeded = true;
    guint failures = 0;

    if (common && visits->len == total) {
        *err = *common;
        return false;
    }
    fflush(stdout);
    for (guint i = 0; i < visits->len; i++) {
        const struct visit *visit = visit_at(visits, i);

        succeeded &= visit->succeeded;
        if (!visit->failure)
            continue;
        error_prefix(visit->failure, name_of(visit));
        output_error(visit->failure);
        g_string_append_printf(names, "%s%s", failures++ ? ", " : "", name_of(visit));
    }
    return failures
               ? error_set(err, ERROR_FAILED, "%u of %u outboxes failed: %s", failures, total, names->str)
               : succeeded;
}

bool each_run(struct each *each, bool is_repeated, struct error *err)
{
    g_autoptr(GArray) visits = g_array_new(FALSE, FALSE, sizeof(struct visit));

    g_array_set_clear_func(visits, visit_clear);
    if (!plan(each, visits, err))
        return false;
    guint total = visits->len;

    run_each(each->invocation, visits, is_repeated);
    show(each->invocation, visits, is_repeated);
    return conclude(visits, total, err);
}

/* A change waits for its locks, as it would in a single outbox. */
struct each *each_new(const struct invocation *invocation)
{
    const struct command *command = invocation->command;
    struct each *each = g_new(struct each, 1);

    *each = (struct each){invocation, pools_new(config_databases(invocation->whole), command->name, 1,
                                                command->scope == SCOPE_ALL ? LOCK_MS : 0)};
    return each;
}

void each_free(struct each *each)
{
    g_ptr_array_unref(each->pools);
    g_free(each);
}

bool each_outbox(const struct invocation *invocation, struct error *err)
{
    struct each *each = each_new(invocation);
    bool succeeded = each_run(each, false, err);

    each_free(each);
    return succeeded;
}
