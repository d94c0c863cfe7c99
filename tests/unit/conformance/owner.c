#include "owner.h"

#include "relay/route.h"

#define CALL(name, ...)                                           \
    do {                                                          \
        struct error err;                                         \
        if (!owner.source->name(owner.source, __VA_ARGS__, &err)) \
            fail_msg(#name ": %s", err.message);                  \
    } while (0)

struct owner owner;
static GPtrArray *arrays, *lists;

static GArray *new_array(guint element_size)
{
    g_ptr_array_add(arrays, g_array_new(FALSE, FALSE, element_size));
    return arrays->pdata[arrays->len - 1];
}

static GPtrArray *new_list(GDestroyNotify free_element)
{
    g_ptr_array_add(lists, g_ptr_array_new_with_free_func(free_element));
    return lists->pdata[lists->len - 1];
}

GPtrArray *keep_list(struct delivery *const *deliveries)
{
    GPtrArray *list = new_list(NULL);

    while (*deliveries)
        g_ptr_array_add(list, *deliveries++);
    return list;
}

const char *numbers_of(const int64_t *numbers)
{
    g_autoptr(GString) text = g_string_new(NULL);

    while (*numbers)
        g_string_append_printf(text, " %" G_GINT64_FORMAT, *numbers++);
    return g_intern_string(text->str);
}

const char *numbers_in(GArray *array)
{
    int64_t numbers[16] = {0};

    g_assert(array->len < G_N_ELEMENTS(numbers));
    for (guint i = 0; i < array->len; i++)
        numbers[i] = g_array_get_element_size(array) == sizeof(int64_t)
                         ? g_array_index(array, int64_t, i)
                         : g_array_index(array, struct reference, i).number;
    return numbers_of(numbers);
}

int owner_setup(void **state G_GNUC_UNUSED)
{
    arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    owner = (struct owner){.settings = {.publisher = {.name = "owner",
                                                      .lease_ms = HOUR_MS,
                                                      .max_event_bytes = 1000,
                                                      .max_in_flight_bytes = 1000000},
                                        .retention.processed_ms = DURATION_FOREVER,
                                        .routes = &owner.route,
                                        .route_count = 1},
                           .route = {.event_type = "*", .topic = "a"},
                           .leases = new_array(sizeof(struct lease)),
                           .in_memory = g_hash_table_new(g_int64_hash, g_int64_equal),
                           .busy_streams = new_array(sizeof(int64_t))};
    owner.source = application_open(&owner.settings);
    position_init(&owner.position);
    application_grant(1);
    take_over();
    ranges_add(owner.position.unread, open_partition(false));
    return 0;
}

int owner_teardown(void **state G_GNUC_UNUSED)
{
    owner.source->close(owner.source);
    application_close();
    position_destroy(&owner.position);
    g_hash_table_destroy(owner.in_memory);
    g_ptr_array_unref(arrays);
    g_ptr_array_unref(lists);
    return 0;
}

void take_over(void)
{
    owner.lease = application_grant(0);
    g_array_append_val(g_array_set_size(owner.leases, 0), owner.lease);
}

GArray *open_partition(bool reroute)
{
    GArray *unread = new_array(sizeof(struct range));

    CALL(open_partition, &owner.lease, reroute, unread);
    return unread;
}

void store_position(int64_t gap, int64_t rest)
{
    GArray *unread = new_array(sizeof(struct range));

    if (gap)
        ranges_append(unread, gap, gap);
    ranges_append(unread, rest, INT64_MAX);
    CALL(store_position, owner.leases, unread);
}

bool contains(const GArray *ranges, int64_t number)
{
    for (guint i = 0; i < ranges->len; i++)
        if (range_at(ranges, i)->first <= number && number <= range_at(ranges, i)->last)
            return true;
    return false;
}

/* Routes them, as a relay would. */
static GPtrArray *admit(const struct batch *batch)
{
    assert_true(batch->mean_bytes > 0 || batch->deliveries->len == 0);
    for (guint i = 0; i < batch->deliveries->len; i++) {
        struct delivery *delivery = batch->deliveries->pdata[i];

        delivery->lease = &owner.lease;
        delivery->destination = delivery->bound_for = owner.route.topic;
        delivery->stream_id = route_stream(0, delivery->destination, &delivery->event);
        delivery->has_entry = delivery->reference.stream != 0;
    }
    return batch->deliveries;
}

struct found scan_within(int limit, int max_events, int64_t max_bytes)
{
    struct batch batch = {max_events, max_bytes, new_list(delivery_free), 0};
    struct scan look = {.position = &owner.position,
                        .limit = limit,
                        .seen = new_array(sizeof(int64_t)),
                        .batch = &batch,
                        .pauses = new_list(g_free)};
    GArray *events = new_array(sizeof(struct reference));

    CALL(scan, owner.leases, &look);
    for (guint i = 0; i < batch.deliveries->len; i++)
        g_array_append_val(events, ((struct delivery *)batch.deliveries->pdata[i])->reference);
    return (struct found){look.must_wake, look.seen, events, admit(&batch), look.pauses, look.reached};
}

struct found scan(int limit)
{
    return scan_within(limit, 100, INT32_MAX);
}

GPtrArray *fetch(const GArray *references, int64_t max_bytes)
{
    struct batch batch = {100, max_bytes, new_list(delivery_free), 0};

    CALL(fetch, references, &batch);
    return admit(&batch);
}

struct delivery *read_event(int64_t number)
{
    GPtrArray *all = scan(100).deliveries;

    for (guint i = 0; i < all->len; i++)
        if (((struct delivery *)all->pdata[i])->reference.number == number)
            return all->pdata[i];
    g_error("no scan finds event %d", (int)number);
}

struct delivery *new_event(int key)
{
    return read_event(application_insert(0, 0, key, 0));
}

struct delivery *branch_of(struct delivery *whole, const char *destination)
{
    struct delivery *branch = g_memdup2(whole, sizeof *whole);

    delivery_branch(whole, "a")->is_routed = true;
    delivery_branch(whole, "b")->is_routed = true;
    g_ptr_array_add(new_list(g_free), branch);
    branch->whole = whole;
    branch->reference.is_branch = true;
    branch->destination = branch->bound_for = g_intern_string(destination);
    branch->stream_id = route_stream(0, destination, &whole->event);
    return branch;
}

struct branch stored_branch(int64_t number, const char *destination)
{
    struct delivery *whole = read_event(number);

    CALL(read_branches, LIST(whole));
    return *delivery_branch(whole, destination);
}

GPtrArray *lease(const GPtrArray *deliveries, const char *transaction)
{
    GPtrArray *refused = new_list(NULL);

    for (guint i = 0; i < deliveries->len; i++)
        ((struct delivery *)deliveries->pdata[i])->may_be_leased = true;
    CALL(lease, deliveries, transaction, refused);
    return refused;
}

GPtrArray *mark(const GPtrArray *deliveries)
{
    GPtrArray *refused = new_list(NULL);

    CALL(mark, deliveries, refused);
    return refused;
}

void park(const GPtrArray *deliveries)
{
    CALL(park, deliveries);
    for (guint i = 0; i < deliveries->len; i++)
        ((struct delivery *)deliveries->pdata[i])->has_entry = true;
}

bool stream_waits(struct delivery *delivery)
{
    bool waits = false;

    CALL(find_waiting, LIST(delivery), &waits);
    return waits;
}

struct review review(void)
{
    struct review found = {.in_memory = owner.in_memory,
                           .queues = new_array(sizeof(struct queue)),
                           .misrouted = new_array(sizeof(int)),
                           .pauses = new_list(g_free)};

    g_array_set_clear_func(found.queues, queue_clear);
    CALL(review, owner.leases, &found);
    return found;
}

GArray *take(struct queue queue)
{
    GArray *events = new_array(sizeof(struct reference));

    queue.destination = queue.destination ?: owner.route.topic;
    queue.limit = queue.limit ? queue.limit : 100;
    queue.stream_limit = queue.stream_limit ? queue.stream_limit : 100;
    CALL(scan_waiting, owner.leases, g_array_append_val(new_array(sizeof queue), queue), owner.busy_streams,
         events);
    return events;
}

GArray *due(void)
{
    GArray *queues = review().queues;
    GArray *events = new_array(sizeof(struct reference));

    for (guint i = 0; i < queues->len; i++) {
        GArray *taken = take(g_array_index(queues, struct queue, i));

        g_array_append_vals(events, taken->data, taken->len);
    }
    return events;
}
