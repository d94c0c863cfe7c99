#include "store/marked/parts.h"

#include "store/leases.h"

#include <string.h>

GPtrArray *marked_choose(const GPtrArray *deliveries, bool appended)
{
    GPtrArray *chosen = g_ptr_array_new();

    for (guint i = 0; i < deliveries->len; i++)
        if (marked_is_appended(delivery_at(deliveries, i)) == appended)
            g_ptr_array_add(chosen, deliveries->pdata[i]);
    return chosen;
}

void marked_bind_fence(db_params *params, const GArray *leases)
{
    GString *tokens = bind_int_array(params, "tokens");

    for (guint i = 0; i < leases->len; i++)
        array_add_int(tokens, g_array_index(leases, struct lease, i).token);
    bind_bool(params, "durable", false);
}

void marked_bind_fence_of(db_params *params, const GPtrArray *deliveries, bool durable)
{
    g_autoptr(GHashTable) leases = g_hash_table_new(NULL, NULL);
    GString *tokens = bind_int_array(params, "tokens");

    for (guint i = 0; i < deliveries->len; i++) {
        const struct lease *lease = delivery_at(deliveries, i)->lease;

        if (g_hash_table_add(leases, (void *)lease))
            array_add_int(tokens, lease->token);
    }
    bind_bool(params, "durable", durable);
}

void marked_bind_events(db_params *params, const GPtrArray *deliveries)
{
    GString *partitions = bind_int_array(params, "partitions");
    GString *numbers = bind_int_array(params, "numbers");
    GString *identities = bind_int_array(params, "identities");
    GString *branches = bind_text_array(params, "branches");

    for (guint i = 0; i < deliveries->len; i++) {
        const struct reference *reference = &delivery_at(deliveries, i)->reference;

        array_add_int(partitions, reference->partition);
        array_add_int(numbers, reference->number);
        array_add_int(identities, reference->identity);
        array_add_text(branches, marked_branch_of(delivery_at(deliveries, i)));
    }
}

struct reference marked_read_reference(const char *bytes)
{
    struct reference reference = {.number = result_decode_int(bytes, 8),
                                  .identity = result_decode_int(bytes + 8, 8),
                                  .partition = (int)result_decode_int(bytes + 16, 4)};

    memcpy(reference.version, bytes + REFERENCE_SIZE - VERSION_SIZE, VERSION_SIZE);
    return reference;
}

static bool fetch_whole(struct source *source, const GArray *references, struct batch *batch,
                        struct error *err)
{
    return marked_fetch(marked_of(source), references, batch, true, err);
}

static void close_source(struct source *source)
{
    g_free(source);
}

struct source *marked_source_open(struct db *db, const struct settings *settings)
{
    struct marked *self = g_new(struct marked, 1);

    *self = (struct marked){.source = {.open_partition = marked_open_partition,
                                       .store_position = marked_store_position,
                                       .scan = marked_scan,
                                       .fetch = fetch_whole,
                                       .read_branches = marked_read_branches,
                                       .lease = marked_lease,
                                       .mark = marked_mark,
                                       .park = marked_park,
                                       .find_waiting = marked_find_waiting,
                                       .review = marked_review,
                                       .scan_waiting = marked_scan_waiting,
                                       .explain = marked_explain,
                                       .close = close_source},
                            .db = db,
                            .settings = settings,
                            .writer = leases_random_id(),
                            .noted = INT64_MIN};
    return &self->source;
}
