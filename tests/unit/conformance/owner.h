/* The owner of partition 0, as the cases play it: a source's calls, made short. Each fails the case if the
 * source fails. What they return lives until the case ends. */
#pragma once

#include "application.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    HOUR_MS = 3600000
};

struct owner {
    struct settings settings;
    struct route route; /* to the topic "a" */
    struct source *source;
    struct lease lease;
    GArray *leases;
    struct position position; /* it moves only if the case moves it */
    GHashTable *in_memory;
    GArray *busy_streams;
};

extern struct owner owner;

#define LIST(...) keep_list((struct delivery *[]){__VA_ARGS__, NULL})
#define assert_numbers(array, ...) \
    assert_string_equal(numbers_in(array), numbers_of((int64_t[]){__VA_ARGS__, 0}))

GPtrArray *keep_list(struct delivery *const *deliveries);
const char *numbers_in(GArray *array); /* of int64_t, or of references */
const char *numbers_of(const int64_t *numbers);

int owner_setup(void **state);
int owner_teardown(void **state);

/* Takes the partition again, with a new lease. */
void take_over(void);
GArray *open_partition(bool reroute);
void store_position(int64_t gap, int64_t rest);
bool contains(const GArray *ranges, int64_t number);

/* A scan's findings, with references in place of its deliveries too. */
struct found {
    bool must_wake;
    GArray *seen, *events;
    GPtrArray *deliveries, *pauses;
    int64_t reached;
};

struct found scan(int limit);
struct found scan_within(int limit, int max_events, int64_t max_bytes);
GPtrArray *fetch(const GArray *references, int64_t max_bytes);

/* Inserts an event of the partition, and reads it. */
struct delivery *new_event(int key);
struct delivery *read_event(int64_t number);

/* The branch of the event for "a" or "b", as a relay makes it under routes that give both. */
struct delivery *branch_of(struct delivery *whole, const char *destination);

/* What a new scan finds stored of that branch. */
struct branch stored_branch(int64_t number, const char *destination);

/* These two return those that were refused. */
GPtrArray *lease(const GPtrArray *deliveries, const char *transaction);
GPtrArray *mark(const GPtrArray *deliveries);

void park(const GPtrArray *deliveries);
bool stream_waits(struct delivery *delivery);
struct review review(void);
GArray *take(struct queue queue);

/* All that a review finds due. */
GArray *due(void);
