#include "instance/rates.h"

#include <jansson.h>

void rates_clear(struct rates *rates)
{
    g_clear_pointer(&rates->counted, g_hash_table_destroy);
}

char *rates_measure(struct rates *rates, struct ledger *ledger, const struct counters *counters,
                    int64_t now_ms)
{
    g_autoptr(GPtrArray) destinations = ledger_list_destinations(ledger, counters);
    g_autoptr(GHashTable) before = rates->counted;
    double seconds = (double)MAX(now_ms - rates->looked_ms, 1) / 1000;
    json_auto_t *by_name = json_object();

    *rates = (struct rates){g_hash_table_new_full(NULL, NULL, NULL, g_free), now_ms};
    for (guint i = 0; i < destinations->len; i++) {
        struct destination_counters *each = destinations->pdata[i];
        const uint64_t *earlier = before ? g_hash_table_lookup(before, each) : NULL;
        uint64_t published = each->published;
        uint64_t added = published - (earlier ? *earlier : 0);

        g_hash_table_insert(rates->counted, each, g_memdup2(&published, sizeof published));
        /* The first look has nothing to compare with, as the counters outlast a reload. */
        if (before && added > 0)
            json_object_set_new(by_name, each == counters->others ? "" : each->name,
                                json_real((double)added / seconds));
    }
    char *text =
        json_object_size(by_name) ? json_dumps(by_name, JSON_COMPACT | JSON_REAL_PRECISION(6)) : NULL;
    char *copy = g_strdup(text);

    free(text);
    return copy;
}
