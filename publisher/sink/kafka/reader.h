/* Reads Kafka as a read_committed consumer would, without joining a group or storing an offset.
 * One thread owns each reader. */
#pragma once

#include "base/settings.h"

struct reader;

/* It connects on first use. */
struct reader *reader_open(const struct settings *settings, struct error *err);
void reader_close(struct reader *reader);

struct topic_facts {
    int partitions; /* 0 if there is no such topic */
    bool described; /* the broker showed its configuration; if not, the rest is unset */
    bool compacted;
    int64_t kept_ms;           /* no younger record expires; 0 if size can expire any */
    int64_t tombstone_kept_ms; /* under compaction */
};

MUST_CHECK bool reader_describe(struct reader *reader, const char *topic, struct topic_facts *facts,
                                struct error *err);

/* Valid only while it is being taken. */
struct record {
    int32_t partition;
    int64_t offset;
    int64_t timestamp_ms;
    const char *id; /* from its headers; NULL if it has none */
    const char *key;
    size_t key_size;
    const char *value;
    size_t value_size;
};

struct scan {
    const char *topic;
    int32_t partition;
    int64_t from;     /* an offset */
    int64_t since_ms; /* if positive, the scan begins at this time instead */
    int64_t until;    /* exclusive; the scan also ends at what was the partition's end when it began */
    bool (*take)(const struct record *record, void *context); /* false ends the scan */
    void *context;

    /* Set by the scan: the first offset that the partition retains, and the one after its last. */
    int64_t first, end;
};

/* It fails rather than stop short, also when an open transaction keeps it from the end. */
MUST_CHECK bool reader_scan(struct reader *reader, struct scan *scan, struct error *err);
