#include "ops/change/reconcile.h"

#include "ops/inspect/search.h"
#include "ops/members.h"
#include "relay/route.h"
#include "store/operator/selection.h"

enum {
    ROWS_PER_READ = 5000,
    ROWS_PER_ROUND = 250000, /* held in memory; a round reads each of its topics at most twice */
    SHOWN_FINDINGS = 100,
    MARGIN_MS = 24 * 3600 * 1000, /* a zone-less created_at may be in local time */
};

static const char *const finding_names[] = {[FINDING_PRESENT] = "present",
                                            [FINDING_MISSING] = "missing",
                                            [FINDING_EXPIRED] = "expired",
                                            [FINDING_COMPACTED] = "compacted",
                                            [FINDING_UNKNOWN] = "unknown"};

struct run {
    struct db *db;
    const struct settings *settings;
    const struct reconciliation *request;
    struct reader *reader;
    id_list ids;
    GHashTable *topics; /* of this round: name -> array of struct sought */
    GPtrArray *missing; /* the ids to repair */
    json_t *result;
};

static void report_progress(void *context)
{
    const struct run *run = context;
    const struct progress *progress = &run->request->progress;

    if (progress->report)
        progress->report(member_int(run->result, "checked"), run->ids.total, progress->context);
}

static void record(struct run *run, const char *id, const char *destination, enum finding finding,
                   const char *evidence)
{
    const char *name = finding_names[finding];

    member_add(run->result, "checked", 1);
    member_add(run->result, name, 1);
    if (finding != FINDING_PRESENT && member_int(run->result, name) <= SHOWN_FINDINGS)
        json_array_append_new(json_object_get(run->result, "findings"),
                              json_pack("{s:s, s:s, s:s, s:s}", "id", id, "finding", name, "destination",
                                        destination, "evidence", evidence));
    if (finding == FINDING_MISSING && run->request->repair)
        g_ptr_array_add(run->missing, g_strdup(id));
}

static void sort_row(struct run *run, const json_t *row)
{
    const char *destination = member_text_or(row, "destination", "");

    if (member_bool(row, "before_migration")) {
        record(run, member_text(row, "id"), destination, FINDING_UNKNOWN,
               "it was processed before `migrate`");
    } else if (!member_is_set(row, "offset") && route_of_url(run->settings, destination)) {
        record(run, member_text(row, "id"), destination, FINDING_UNKNOWN, "an HTTP receiver cannot be read");
    } else {
        GPtrArray *sought = g_hash_table_lookup(run->topics, destination);

        if (!sought) {
            sought = g_ptr_array_new_with_free_func(sought_free);
            g_hash_table_insert(run->topics, g_strdup(destination), sought);
        }
        g_ptr_array_add(
            sought, sought_new(run->settings, row, member_text(row, "earliest"), member_text(row, "latest")));
    }
}

static bool read_rows(struct run *run, struct error *err)
{
    g_autofree const char **ids = id_list_take(&run->ids, ROWS_PER_READ);
    size_t i;
    json_t *row;

    json_auto_t *rows = selection_placements(run->db, run->settings, ids, err);
    json_array_foreach(rows, i, row)
    {
        sort_row(run, row);
    }
    report_progress(run);
    return rows != NULL;
}

static bool check_topic(struct run *run, const char *topic, GPtrArray *sought, struct error *err)
{
    if (!run->reader)
        run->reader = reader_open(run->settings, err);
    struct search search = {.reader = run->reader,
                            .topic = topic,
                            .sought = sought,
                            .margin_ms = MARGIN_MS,
                            .tick = report_progress,
                            .context = run};

    if (!run->reader || !reader_describe(run->reader, topic, &search.facts, err) ||
        !search_offsets(&search, err) || !search_topic(&search, err))
        return false;
    for (guint i = 0; i < sought->len; i++) {
        const struct sought *each = sought->pdata[i];

        record(run, each->id, topic, each->finding, each->evidence);
    }
    report_progress(run);
    return true;
}

static bool check_round(struct run *run, struct error *err)
{
    int64_t end = MIN(run->ids.taken + ROWS_PER_ROUND, run->ids.total);
    GHashTableIter topics;
    void *topic;
    void *sought;

    while (run->ids.taken < end)
        if (!read_rows(run, err))
            return false;
    for (g_hash_table_iter_init(&topics, run->topics); g_hash_table_iter_next(&topics, &topic, &sought);) {
        if (!check_topic(run, topic, sought, err))
            return false;
        g_hash_table_iter_remove(&topics);
    }
    return true;
}

static bool repair(struct run *run, struct error *err)
{
    if (run->missing->len == 0)
        return true;
    g_ptr_array_add(run->missing, NULL);
    const struct change change = {.action = CHANGE_REPAIR,
                                  .filter.ids = (const char *const *)run->missing->pdata,
                                  .author = run->request->author,
                                  .progress = run->request->progress};
    json_auto_t *repaired = ops_change(run->db, run->settings, &change, err);
    member_add(run->result, "repaired", member_int(repaired, "changed"));
    return repaired != NULL;
}

static bool check_all(struct run *run, struct error *err)
{
    const struct filter *filter = &run->request->filter;

    if (filter->status && strcmp(filter->status, "processed") != 0)
        return error_set(err, ERROR_USAGE, "reconcile is for processed events, not %s ones", filter->status);
    if (!id_list_select(&run->ids, run->db, run->settings, filter, STATUS_PROCESSED, false, err))
        return false;
    while (run->ids.taken < run->ids.total)
        if (!check_round(run, err))
            return false;
    return repair(run, err);
}

json_t *ops_reconcile(struct db *db, const struct settings *settings, const struct reconciliation *request,
                      struct error *err)
{
    g_autoptr(GHashTable) topics =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) missing = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *result =
        json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:[]}", "checked", 0, "present", 0, "missing", 0,
                  "expired", 0, "compacted", 0, "unknown", 0, "repaired", 0, "findings");
    struct run run = {db, settings, request, .topics = topics, .missing = missing, .result = result};
    bool done = check_all(&run, err);

    id_list_clear(&run.ids);
    reader_close(run.reader);
    return done ? json_incref(result) : NULL;
}
