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

static const char *const finding_names[] = {
    [FINDING_PRESENT] = "present",     [FINDING_MISSING] = "missing", [FINDING_EXPIRED] = "expired",
    [FINDING_COMPACTED] = "compacted", [FINDING_UNKNOWN] = "unknown", [FINDING_DROPPED] = "dropped"};

struct run {
    struct db *db;
    const struct settings *settings;
    const struct reconciliation *request;
    struct reader *reader;
    id_list ids;
    GHashTable *topics;  /* of this round: name -> array of struct sought */
    GHashTable *missing; /* what to repair: destination -> array of ids */
    json_t *result;
};

static GPtrArray *array_at(GHashTable *arrays, const char *name, GDestroyNotify free_item)
{
    if (!g_hash_table_contains(arrays, name))
        g_hash_table_insert(arrays, g_strdup(name), g_ptr_array_new_with_free_func(free_item));
    return g_hash_table_lookup(arrays, name);
}

static GHashTable *arrays_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

static void report_progress(void *context)
{
    const struct run *run = context;
    const struct progress *progress = &run->request->progress;

    if (progress->report)
        progress->report(MIN(member_int(run->result, "checked"), run->ids.taken), run->ids.total,
                         progress->context);
}

static void record(struct run *run, const char *id, const char *destination, enum finding finding,
                   const char *evidence)
{
    const char *name = finding_names[finding];

    member_add(run->result, "checked", 1);
    member_add(run->result, name, 1);
    if (evidence && member_int(run->result, name) <= SHOWN_FINDINGS)
        json_array_append_new(json_object_get(run->result, "findings"),
                              json_pack("{s:s, s:s, s:s, s:s}", "id", id, "finding", name, "destination",
                                        destination, "evidence", evidence));
    if (finding == FINDING_MISSING && run->request->repair)
        g_ptr_array_add(array_at(run->missing, destination, g_free), g_strdup(id));
}

static void sort_delivery(struct run *run, const json_t *row, const json_t *delivery)
{
    const char *id = member_text(row, "id");
    const char *destination = member_text(delivery, "destination");
    const char *dead_letter_topic = member_text(delivery, "dead_letter_topic");
    const char *wanted = run->request->filter.destination;

    if (wanted && strcmp(wanted, destination) != 0)
        return;
    member_add(run->result, "dead_lettered", dead_letter_topic != NULL);
    if (member_bool(row, "before_migration"))
        record(run, id, destination, FINDING_UNKNOWN, "it was processed before `migrate`");
    else if (strcmp(destination, ROUTE_DROPPED) == 0)
        record(run, id, destination, FINDING_DROPPED, NULL);
    else if (!member_is_set(delivery, "offset") && !dead_letter_topic &&
             route_of_url(run->settings, destination))
        record(run, id, destination, FINDING_UNKNOWN, "an HTTP receiver cannot be read");
    else
        g_ptr_array_add(array_at(run->topics, dead_letter_topic ?: destination, sought_free),
                        sought_new(run->settings, row, delivery, member_text(row, "earliest"),
                                   member_text(row, "latest")));
}

static bool read_rows(struct run *run, struct error *err)
{
    g_autofree const char **ids = id_list_take(&run->ids, ROWS_PER_READ);
    size_t i;
    json_t *row;

    json_auto_t *rows = selection_placements(run->db, run->settings, ids, err);
    json_array_foreach(rows, i, row)
    {
        const json_t *deliveries = json_object_get(row, "deliveries");

        for (size_t j = 0; j < json_array_size(deliveries); j++)
            sort_delivery(run, row, json_array_get(deliveries, j));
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
        g_autofree char *evidence =
            each->evidence && strcmp(topic, each->destination) != 0
                ? g_strdup_printf("in the dead-letter topic %s: %s", topic, each->evidence)
                : g_strdup(each->evidence);

        record(run, each->id, each->destination, each->finding, evidence);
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

/* Only the destination that lacks an event gets it again. */
static bool repair(struct run *run, struct error *err)
{
    GHashTableIter each;
    const char *destination;
    GPtrArray *ids;

    for (g_hash_table_iter_init(&each, run->missing);
         g_hash_table_iter_next(&each, (void **)&destination, (void **)&ids);) {
        g_ptr_array_add(ids, NULL);
        const struct change change = {
            .action = CHANGE_REPAIR,
            .filter = {.ids = (const char *const *)ids->pdata, .destination = destination},
            .author = run->request->author,
            .progress = run->request->progress};
        json_auto_t *repaired = ops_change(run->db, run->settings, &change, err);

        if (!repaired)
            return false;
        member_add(run->result, "repaired", member_int(repaired, "changed"));
    }
    return true;
}

static bool check_all(struct run *run, struct error *err)
{
    const struct filter *filter = &run->request->filter;

    if (filter->status &&
        !g_strv_contains((const char *const[]){"processed", "dead-lettered", NULL}, filter->status))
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
    g_autoptr(GHashTable) topics = arrays_new();
    g_autoptr(GHashTable) missing = arrays_new();
    json_auto_t *result = json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:[]}", "checked", 0,
                                    "present", 0, "missing", 0, "expired", 0, "compacted", 0, "unknown", 0,
                                    "dropped", 0, "dead_lettered", 0, "repaired", 0, "findings");
    struct run run = {db, settings, request, .topics = topics, .missing = missing, .result = result};
    bool done = check_all(&run, err);

    id_list_clear(&run.ids);
    reader_close(run.reader);
    return done ? json_incref(result) : NULL;
}
