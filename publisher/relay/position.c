#include "relay/position.h"

enum {
    MAX_ASLEEP = 65536 /* more are joined, and the finished events between them are passed over once more */
};

void position_init(struct position *position)
{
    *position = (struct position){ranges_new(), ranges_new(), g_array_new(FALSE, FALSE, sizeof(int64_t))};
}

void position_destroy(struct position *position)
{
    g_array_unref(position->unread);
    g_array_unref(position->asleep);
    g_array_unref(position->long_ids);
}

/* The unread numbers without those that were seen up to `reached`. */
static GArray *subtract(const GArray *unread, const GArray *seen, int64_t reached)
{
    GArray *unseen = ranges_new();
    guint next = 0;

    for (guint i = 0; i < unread->len; i++) {
        struct range left = *range_at(unread, i);

        for (; next < seen->len && g_array_index(seen, int64_t, next) <= MIN(left.last, reached); next++) {
            int64_t number = g_array_index(seen, int64_t, next);

            g_assert(number >= left.first - 1 && number < INT64_MAX);
            if (number > left.first)
                ranges_append(unseen, left.first, number - 1);
            left.first = number + 1;
        }
        if (left.first <= left.last)
            ranges_append(unseen, left.first, left.last);
    }
    return unseen;
}

static void put_to_sleep(struct position *position, const GArray *gaps, const struct horizon *horizon)
{
    ranges_add(position->asleep, gaps);
    if (position->asleep->len > MAX_ASLEEP)
        ranges_coarsen(position->asleep, MAX_ASLEEP / 2);
    for (int i = 0; i < horizon->long_count; i++) {
        bool is_known = false;

        for (guint j = 0; j < position->long_ids->len; j++)
            is_known |= g_array_index(position->long_ids, int64_t, j) == horizon->long_ids[i];
        if (!is_known)
            g_array_append_val(position->long_ids, horizon->long_ids[i]);
    }
}

/* Nothing is lost: a number that was not seen stays unread, unless the horizon had reached it before the scan
 * began. Then the scan would have seen its event, so there is none, and the number is forgotten; or a long
 * transaction still holds it, and it sleeps until that has ended. */
void position_advance(struct position *position, const GArray *seen, int64_t reached,
                      const struct horizon *horizon)
{
    g_autoptr(GArray) unseen = subtract(position->unread, seen, reached);
    g_autoptr(GArray) passed = ranges_new();
    int64_t settled = MIN(reached, horizon->number);

    g_array_set_size(position->unread, 0);
    for (guint i = 0; i < unseen->len; i++) {
        struct range gap = *range_at(unseen, i);

        if (gap.first <= settled)
            ranges_append(passed, gap.first, MIN(gap.last, settled));
        if (gap.last > settled)
            ranges_append(position->unread, MAX(gap.first, settled + 1), gap.last);
    }
    if (passed->len > 0 && horizon->long_count > 0)
        put_to_sleep(position, passed, horizon);
    g_assert(range_at(position->unread, position->unread->len - 1)->last == INT64_MAX);
}

void position_wake(struct position *position)
{
    ranges_add(position->unread, position->asleep);
    g_array_set_size(position->asleep, 0);
    g_array_set_size(position->long_ids, 0);
}

void position_export(const struct position *position, GArray *ranges)
{
    ranges_add(ranges, position->unread);
    ranges_add(ranges, position->asleep);
}
