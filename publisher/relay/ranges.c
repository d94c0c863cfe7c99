#include "relay/ranges.h"

#include <string.h>

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

void ranges_append(GArray *ranges, int64_t first, int64_t last)
{
    struct range *end = ranges->len > 0 ? range_at(ranges, ranges->len - 1) : NULL;

    g_assert(first <= last && (!end || first >= end->first));
    if (end && (first <= end->last || first - 1 == end->last))
        end->last = MAX(end->last, last);
    else
        g_array_append_vals(ranges, &(struct range){first, last}, 1);
}

static int by_first(const void *one, const void *other)
{
    const struct range *a = one;
    const struct range *b = other;

    return (a->first > b->first) - (a->first < b->first);
}

void ranges_add(GArray *ranges, const GArray *others)
{
    if (others->len == 0)
        return;
    g_autoptr(GArray) all = g_array_append_vals(g_array_copy(ranges), others->data, others->len);

    g_array_sort(all, by_first);
    g_array_set_size(ranges, 0);
    for (guint i = 0; i < all->len; i++)
        ranges_append(ranges, range_at(all, i)->first, range_at(all, i)->last);
}

static int widest_first(const void *one, const void *other)
{
    const struct range *a = one;
    const struct range *b = other;
    uint64_t a_width = (uint64_t)a->last - (uint64_t)a->first;
    uint64_t b_width = (uint64_t)b->last - (uint64_t)b->first;

    return (a_width < b_width) - (a_width > b_width);
}

void ranges_coarsen(GArray *ranges, guint most)
{
    if (ranges->len <= most)
        return;
    g_autoptr(GArray) spaces = ranges_new();

    for (guint i = 1; i < ranges->len; i++)
        ranges_append(spaces, range_at(ranges, i - 1)->last + 1, range_at(ranges, i)->first - 1);
    g_array_sort(spaces, widest_first);
    ranges_add(ranges, g_array_remove_range(spaces, 0, most - 1));
    g_assert(ranges->len == most);
}

bool ranges_equal(const GArray *one, const GArray *other)
{
    return one->len == other->len &&
           (one->len == 0 || memcmp(one->data, other->data, one->len * sizeof(struct range)) == 0);
}
