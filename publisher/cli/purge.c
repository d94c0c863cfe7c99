#include "cli/command.h"

#include "base/clock.h"
#include "ops/members.h"
#include "store/marked/purge.h"
#include "store/marked/segments.h"

#include <stdio.h>

enum {
    PROGRESS_MS = 2000
};

static bool purge_table(const struct settings *settings, bool dry_run, int64_t *total, struct error *err)
{
    struct db *db = db_new(&settings->database, "purge", DB_PLANS_INDEXED);
    const struct segments_plan plan = {
        .retention_ms = settings->retention.processed_ms, .is_eager = true, .only_counts = dry_run};
    struct block_walk walk = {0};
    int64_t shown_ms = clock_ms();
    bool done;

    do {
        int64_t purged = 0;

        done = block_walk_step(db, &walk, err) &&
               (settings->retention.processed_ms == DURATION_FOREVER ||
                purge_blocks(db, &walk, settings->retention.processed_ms, dry_run, &purged, err));
        *total += purged;
        if (done && walk.end < walk.total && clock_ms() - shown_ms >= PROGRESS_MS) {
            log_info("%d%% of the table, %" G_GINT64_FORMAT " events", (int)(100 * walk.end / walk.total),
                     *total);
            shown_ms = clock_ms();
        }
    } while (done && walk.end < walk.total);
    if (done && plan.retention_ms != DURATION_FOREVER)
        done = segments_purge(db, &plan, total, err) && (dry_run || purge_batches(db, err));
    db_free(db);
    return done;
}

static void print_count(json_t *result)
{
    int64_t total = member_int(result, "purged");

    printf("%s %" G_GINT64_FORMAT " event%s.\n", member_bool(result, "dry_run") ? "Would purge" : "Purged",
           total, total == 1 ? "" : "s");
}

static void print_nothing(json_t *result G_GNUC_UNUSED)
{
    puts("Nothing is purged, as retention.processed is \"forever\".");
}

static bool run(const struct invocation *invocation, struct error *err)
{
    bool dry_run = flag_is_given(invocation, "dry-run");
    int64_t total = 0;

    if (!purge_table(invocation->settings, dry_run, &total, err))
        return false;
    json_auto_t *result = json_pack("{s:b, s:I}", "dry_run", dry_run, "purged", (json_int_t)total);

    return command_show(invocation, result,
                        invocation->settings->retention.processed_ms == DURATION_FOREVER ? print_nothing
                                                                                         : print_count);
}

static const struct flag flags[] = {
    {.name = "dry-run", .help = "Only count the events."},
    {0},
};

const struct command command_purge = {
    .name = "purge",
    .summary = "Delete finished events that are past their retention.",
    .description =
        "It deletes processed and cancelled events older than retention.processed, in small steps, and "
        "never pending or failed ones. A running instance does the same every retention.interval.",
    .example = "outbox purge --dry-run\n"
               "outbox purge --set retention.processed=1d",
    .flags = flags,
    .has_json = true,
    .uses = USES_DATABASE,
    .run = run,
    .scope = SCOPE_ALL,
};
