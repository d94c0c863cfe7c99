#include "ops/inspect/search.h"

#include "base/clock.h"
#include "encode/key.h"
#include "ops/members.h"

enum {
    WIDEST_GAP = 20000, /* between stored offsets that one scan reads through */
    TICK_RECORDS = 4096,
};

/* What a reading of the topic has seen. */
struct reading {
    const struct search *search;
    GHashTable *by_id;
    GHashTable *newest_by_key; /* a sought key -> the time of its newest record */
    int64_t records;
    int64_t oldest_anonymous_ms; /* of records without an id */
    int64_t newest_anonymous_ms;
    int64_t expired_until_ms; /* older records may have been deleted */
    bool timed_out;
};

/* The part of a sorted array that one scan of stored offsets has yet to reach. */
struct span {
    struct sought **next;
    struct sought **end;
};

static int64_t time_ms(const char *text, int64_t fallback_ms)
{
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;

    return time ? g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000 : fallback_ms;
}

struct sought *sought_new(const struct settings *settings, const json_t *row, const json_t *delivery,
                          const char *earliest, const char *latest)
{
    struct sought *sought = g_new0(struct sought, 1);
    bool placed = member_is_set(delivery, "partition") && member_is_set(delivery, "offset");
    g_autoptr(GString) buffer = g_string_new(NULL);
    size_t key_size;
    const char *key =
        key_decode(settings->database.columns.key_format, member_text(row, "key"), buffer, &key_size);

    sought->id = g_strdup(member_text(row, "id"));
    sought->destination = g_strdup(member_text(delivery, "destination"));
    sought->key = key ? g_bytes_new(key, key_size) : NULL;
    sought->is_erased = member_bool(row, "erased");
    sought->earliest_ms = time_ms(earliest, 0);
    sought->latest_ms = time_ms(latest, g_get_real_time() / 1000);
    sought->partition = placed ? (int32_t)member_int(delivery, "partition") : -1;
    sought->offset = placed ? member_int(delivery, "offset") : -1;
    return sought;
}

void sought_free(void *sought)
{
    struct sought *self = sought;

    if (!self)
        return;
    g_free(self->id);
    g_free(self->destination);
    g_bytes_unref(self->key);
    g_free(self);
}

static void conclude(struct sought *sought, enum finding finding, const char *evidence)
{
    sought->finding = finding;
    sought->evidence = evidence;
}

static int compare_places(const void *left, const void *right)
{
    const struct sought *a = *(struct sought *const *)left;
    const struct sought *b = *(struct sought *const *)right;

    if (a->partition != b->partition)
        return a->partition < b->partition ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool take_at_offset(const struct record *record, void *context)
{
    struct span *span = context;

    for (; span->next < span->end && (*span->next)->offset <= record->offset; span->next++) {
        struct sought *sought = *span->next;

        if (sought->offset == record->offset && g_strcmp0(sought->id, record->id) == 0)
            sought->finding = FINDING_PRESENT;
        else
            sought->offset_is_taken = sought->offset == record->offset;
    }
    return true;
}

static bool search_span(const struct search *search, struct sought **first, struct sought **end,
                        struct error *err)
{
    struct span span = {first, end};
    struct scan scan = {.topic = search->topic,
                        .partition = (*first)->partition,
                        .from = (*first)->offset,
                        .until = end[-1]->offset + 1,
                        .take = take_at_offset,
                        .context = &span};
    bool exists = scan.partition < search->facts.partitions;

    if (exists && !reader_scan(search->reader, &scan, err))
        return false;
    for (struct sought **each = first; each < end; each++) {
        (*each)->offset_is_past_end = (*each)->offset >= scan.end;
        if (!(*each)->finding && (*each)->offset < scan.first)
            conclude(*each, FINDING_EXPIRED, "the partition now begins after the stored offset");
    }
    return true;
}

bool search_offsets(const struct search *search, struct error *err)
{
    struct sought **all = (struct sought **)search->sought->pdata;
    guint count = search->sought->len;

    g_ptr_array_sort(search->sought, compare_places);
    for (guint first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && all[end]->partition == all[first]->partition; end++)
            if (all[end]->offset - all[end - 1]->offset > WIDEST_GAP)
                break;
        if (all[first]->partition >= 0 && !search_span(search, all + first, all + end, err))
            return false;
    }
    return true;
}

static void note_key(const struct reading *reading, const struct record *record)
{
    g_autoptr(GBytes) key = g_bytes_new_static(record->key, record->key_size);
    int64_t *newest_ms = g_hash_table_lookup(reading->newest_by_key, key);

    if (newest_ms)
        *newest_ms = MAX(*newest_ms, record->timestamp_ms);
}

static bool take_anywhere(const struct record *record, void *context)
{
    struct reading *reading = context;
    const struct search *search = reading->search;
    struct sought *sought = record->id ? g_hash_table_lookup(reading->by_id, record->id) : NULL;

    if (sought) {
        g_hash_table_remove(reading->by_id, record->id);
        sought->finding = FINDING_PRESENT;
        sought->partition = record->partition;
        sought->offset = record->offset;
    } else if (!record->id) {
        reading->oldest_anonymous_ms = MIN(reading->oldest_anonymous_ms, record->timestamp_ms);
        reading->newest_anonymous_ms = MAX(reading->newest_anonymous_ms, record->timestamp_ms);
    }
    if (record->key && (search->facts.compacted || !search->facts.described))
        note_key(reading, record);
    if (++reading->records % TICK_RECORDS == 0) {
        reading->timed_out = search->deadline_ms && clock_ms() > search->deadline_ms;
        if (search->tick)
            search->tick(search->context);
    }
    return !reading->timed_out && g_hash_table_size(reading->by_id) > 0;
}

static bool take_first_time(const struct record *record, void *first_ms)
{
    *(int64_t *)first_ms = record->timestamp_ms;
    return false;
}

static bool read_partition(struct reading *reading, int32_t partition, int64_t since_ms, struct error *err)
{
    const struct search *search = reading->search;
    int64_t kept_since_ms = g_get_real_time() / 1000 - search->facts.kept_ms;
    int64_t first_ms = kept_since_ms;
    struct scan scan = {.topic = search->topic,
                        .partition = partition,
                        .since_ms = since_ms,
                        .until = INT64_MAX,
                        .take = take_anywhere,
                        .context = reading};
    struct scan start = {.topic = search->topic,
                         .partition = partition,
                         .until = INT64_MAX,
                         .take = take_first_time,
                         .context = &first_ms};

    if (!reader_scan(search->reader, &scan, err))
        return false;
    if (scan.first == 0)
        return true;
    if (!reader_scan(search->reader, &start, err))
        return false;
    reading->expired_until_ms = MAX(reading->expired_until_ms, MIN(first_ms, kept_since_ms));
    return true;
}

/* Doubt counts against "missing", since a repair would then repeat an event, or bring back an old value. */
static void judge(const struct reading *reading, struct sought *sought)
{
    const struct search *search = reading->search;
    const struct topic_facts *facts = &search->facts;
    const int64_t *key_ms = sought->key ? g_hash_table_lookup(reading->newest_by_key, sought->key) : NULL;
    bool superseded = key_ms && *key_ms >= sought->earliest_ms;
    bool placed = sought->offset >= 0;
    bool in_gap = placed && !sought->offset_is_taken && !sought->offset_is_past_end;

    if (reading->timed_out)
        conclude(sought, FINDING_UNKNOWN, "the topic is too long to search here; `outbox reconcile ID` will");
    else if (sought->is_erased)
        conclude(sought, FINDING_UNKNOWN, "no record has its id, and the row is erased, with its key");
    else if (!facts->partitions)
        conclude(sought, FINDING_MISSING, "the topic does not exist");
    else if (facts->compacted && superseded)
        conclude(sought, FINDING_COMPACTED, "the topic is compacted, and has a later record with its key");
    else if (facts->compacted && in_gap)
        conclude(sought, FINDING_COMPACTED, "the topic is compacted, and the stored offset is a gap");
    else if (!facts->described && (in_gap || (!placed && superseded)))
        conclude(sought, FINDING_UNKNOWN, "it may be compacted: the topic's configuration cannot be read");
    else if (placed)
        conclude(sought, FINDING_MISSING,
                 sought->offset_is_past_end
                     ? "the partition ends before the stored offset, and no record has its id"
                     : "it is not at the stored offset, and no other record has its id");
    else if (sought->earliest_ms < reading->expired_until_ms)
        conclude(sought, FINDING_EXPIRED,
                 "no offset is stored, and the topic has deleted records of its age");
    else if (facts->compacted && sought->earliest_ms < g_get_real_time() / 1000 - facts->tombstone_kept_ms)
        conclude(sought, FINDING_UNKNOWN, "the topic is compacted, and a tombstone may have removed its key");
    else if (reading->oldest_anonymous_ms - search->margin_ms <= sought->latest_ms &&
             reading->newest_anonymous_ms + search->margin_ms >= sought->earliest_ms)
        conclude(sought, FINDING_UNKNOWN, "no offset is stored, and records of its time carry no id");
    else
        conclude(sought, FINDING_MISSING, "no offset is stored, and no record has its id");
}

bool search_topic(const struct search *search, struct error *err)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, NULL, g_free);
    struct reading reading = {search, by_id, by_key, .oldest_anonymous_ms = INT64_MAX};
    int64_t earliest_ms = INT64_MAX;

    for (guint i = 0; i < search->sought->len; i++) {
        struct sought *sought = search->sought->pdata[i];

        if (sought->finding)
            continue;
        g_hash_table_insert(by_id, sought->id, sought);
        if (sought->key)
            g_hash_table_insert(by_key, sought->key, g_new0(int64_t, 1));
        earliest_ms = MIN(earliest_ms, sought->earliest_ms);
    }
    for (int32_t i = 0; i < search->facts.partitions && g_hash_table_size(by_id) && !reading.timed_out; i++)
        if (!read_partition(&reading, i, earliest_ms - search->margin_ms, err))
            return false;
    for (guint i = 0; i < search->sought->len; i++)
        if (!((struct sought *)search->sought->pdata[i])->finding)
            judge(&reading, search->sought->pdata[i]);
    return true;
}
