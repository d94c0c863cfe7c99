/* Sets of event numbers, kept as ranges: one transaction may hold a million of them. Pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Both ends belong to it. One whose `last` is INT64_MAX has no end. */
struct range {
    int64_t first;
    int64_t last;
};

/* A set is a GArray of ranges that rise, and do not touch. */
GArray *ranges_new(void);

static inline struct range *range_at(const GArray *ranges, guint index)
{
    return &g_array_index(ranges, struct range, index);
}

/* For a range that begins at or after the set's last one. */
void ranges_append(GArray *ranges, int64_t first, int64_t last);

/* Adds ranges that may come in any order, and overlap. */
void ranges_add(GArray *ranges, const GArray *others);

/* Joins the nearest neighbours until at most `most` ranges are left. So the set only grows. */
void ranges_coarsen(GArray *ranges, guint most);

bool ranges_equal(const GArray *one, const GArray *other);
