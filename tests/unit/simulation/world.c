/* Makes a world from a seed, and chooses what happens next in it. */
#include "world.h"

const char *const destination_names[DESTINATIONS] = {"orders", "stock", "erp"};

int world_pick(struct world *world, int choices)
{
    return g_rand_int_range(world->random, 0, choices);
}

bool world_one_in(struct world *world, int odds)
{
    return world_pick(world, odds) == 0;
}

static void choose_settings(struct world *world, enum delivery_mode delivery)
{
    struct route route = {
        .event_type = "*",
        .max_attempts = 1 + world_pick(world, 3),
        .on_failure = world_one_in(world, 4) ? ON_FAILURE_CONTINUE : ON_FAILURE_HOLD,
    };

    world->routes[0] = world->routes[1] = route;
    world->routes[0].event_type = world->routes[0].name = "erp";
    world->routes[0].url = "http://127.0.0.1/";
    world->settings = (struct settings){
        .kafka = {.default_topic = "{event_type}"},
        .publisher = {.workers = 1, .delivery = delivery, .max_event_bytes = MAX_ROW_BYTES},
        .retry = {.backoff_ms = 100, .max_backoff_ms = 400},
        .routes = world->routes,
        .route_count = G_N_ELEMENTS(world->routes),
    };
    world->settings.publisher.batch_size = 1 << world_pick(world, 6);
    world->settings.publisher.max_in_flight_bytes = (int64_t)MAX_ROW_BYTES << (1 + world_pick(world, 5));
}

static int either(struct world *world, int one, int other)
{
    return world_one_in(world, 2) ? one : other;
}

static void choose_climate(struct world *world)
{
    struct climate *climate = &world->climate;

    climate->keys = either(world, 2, KEYS);
    climate->step_ms = either(world, 10, 40);
    climate->write_odds = either(world, 4, 12);
    climate->large_row_odds = either(world, 1, 10);
    climate->bad_event_odds = either(world, 8, 30);
    climate->instance_fault_odds = either(world, 60, 300);
    climate->destination_fault_odds = either(world, 30, 120);
    climate->failed_send_odds = either(world, 4, 40);
}

struct world *world_new(unsigned seed, enum delivery_mode delivery, struct coverage *coverage)
{
    struct world *world = g_new0(struct world, 1);

    world->seed = seed;
    world->random = g_rand_new_with_seed(seed);
    world->coverage = coverage;
    world->now_ms = 1;
    world->lanes = g_array_new(FALSE, FALSE, sizeof(struct lane));
    choose_climate(world);
    world->weather.crashes = world_one_in(world, 2);
    world->weather.lost_acks = world_one_in(world, 2);
    world->weather.outages = !world_one_in(world, 4);
    world->weather.bad_events = !world_one_in(world, 4);
    world->weather.long_transactions = world_one_in(world, 2);
    choose_settings(world, delivery);
    instance_start(world, &world->instances[0]);
    return world;
}

void world_free(struct world *world)
{
    for (int i = 0; i < INSTANCES; i++)
        if (world->instances[i].flow)
            instance_end(&world->instances[i]);
    g_array_unref(world->lanes);
    g_rand_free(world->random);
    g_free(world);
}

static void disturb_instance(struct world *world)
{
    struct instance *instance = &world->instances[world_pick(world, INSTANCES)];

    if (!instance->flow) {
        instance_start(world, instance);
    } else if (!world->weather.crashes || world_one_in(world, 3)) {
        instance->leaving = true;
    } else {
        world->may_repeat = true;
        if (world_one_in(world, 2))
            instance_end(instance);
        else
            instance->frozen_until_ms = world->now_ms + world_pick(world, 2 * LEASE_MS);
    }
}

static void disturb_destination(struct world *world)
{
    int destination = world_pick(world, DESTINATIONS);
    int state = world_pick(world, 8);

    world->down[destination] = state == 0;
    world->paused[destination] = state == 1;
    world->stalled[destination] = state == 2 || state == 3;
}

static void resolve_a_failure(struct world *world)
{
    struct record *record = &world->records[world_pick(world, MAX_RECORDS)];

    if (record->status == EVENT_FAILED)
        operator_resolve(world, record);
}

static void work(struct world *world)
{
    struct instance *instance = &world->instances[world_pick(world, INSTANCES)];

    world->step++;
    world->now_ms += world_pick(world, world->climate.step_ms);
    if (!instance->flow)
        instance = &world->instances[world_pick(world, INSTANCES)];
    if (instance->flow && world_one_in(world, 3))
        destinations_answer(instance);
    else if (instance->flow && world->now_ms >= instance->frozen_until_ms)
        instance_step(instance);
}

void world_step_in_storm(struct world *world)
{
    work(world);
    if (world_one_in(world, world->climate.write_odds))
        application_write(world);
    if (world_one_in(world, world->climate.instance_fault_odds))
        disturb_instance(world);
    if (world->weather.outages && world_one_in(world, world->climate.destination_fault_odds))
        disturb_destination(world);
    resolve_a_failure(world);
}

void world_end_faults(struct world *world)
{
    world->weather = (struct weather){0};
    for (int i = 0; i < DESTINATIONS; i++)
        world->down[i] = world->paused[i] = world->stalled[i] = false;
    for (int i = 0; i < WRITERS; i++)
        application_finish(world, &world->writers[i], true);
}

void world_step_in_calm(struct world *world)
{
    work(world);
    if (!world->instances[0].flow)
        instance_start(world, &world->instances[0]);
    resolve_a_failure(world);
}
