/* The sinks, each with the server behind it. They keep to relay/sink.h, and promise nothing more. */
#include "world.h"

#include <string.h>

enum outcome {
    OUTCOME_OPEN,
    OUTCOME_COMMITTED,
    OUTCOME_ABORTED,
};

struct simulated_sink {
    struct sink sink;
    enum sink_kind kind;
    const struct assignment *assignment; /* of its relay */
    GQueue flying;                       /* each delivery's `offset` is when it reaches the server */
    GPtrArray *finished;

    bool has_failed;                /* the gapless producer's life is over */
    bool is_known[DESTINATIONS][2]; /* to the broker in this life, on each partition of each topic */

    guint transaction;
    char name[12];
};

static struct simulated_sink *self_of(struct sink *sink)
{
    return (struct simulated_sink *)sink;
}

static int destination_of(const struct delivery *delivery)
{
    return *delivery->destination - 'a';
}

static bool is_bad(const struct delivery *delivery)
{
    return fate_of(delivery)->is_bad && (*delivery->destination != 'd' || fate_of(delivery)->is_too_bad);
}

static bool is_due(const struct delivery *delivery)
{
    return delivery->offset <= world.table.now_ms;
}

static void finish(struct simulated_sink *self, struct delivery *delivery, enum verdict verdict)
{
    g_queue_unlink(&self->flying, &delivery->link);
    g_ptr_array_add(self->finished, delivery);
    delivery->verdict = verdict;
    if (verdict == VERDICT_DELIVERED)
        check_arrival(delivery);
    else
        delivery->reason = g_strdup("refused");
    fate_of(delivery)->refusals += verdict == VERDICT_REJECTED || verdict == VERDICT_FAILED;
}

static void finish_all(struct simulated_sink *self, enum verdict verdict)
{
    while (self->flying.head)
        finish(self, self->flying.head->data, verdict);
}

static enum verdict judge(const struct simulated_sink *self, const struct delivery *delivery)
{
    int destination = destination_of(delivery);

    if (world.table.now_ms < world.destinations[destination].down_until_ms)
        return self->kind == SINK_HTTP ? VERDICT_FAILED : VERDICT_UNAVAILABLE;
    if (self->kind != SINK_HTTP && world.table.now_ms < world.destinations[destination].missing_until_ms)
        return VERDICT_UNAVAILABLE;
    if (is_bad(delivery))
        return self->kind == SINK_KAFKA ? VERDICT_SUSPECT : VERDICT_REJECTED;
    if (strikes(FAULT_SINK, 40))
        return self->kind == SINK_HTTP ? VERDICT_FAILED : VERDICT_RETURNED;
    return VERDICT_DELIVERED;
}

/* A request that fails may have arrived all the same. */
static void answer(struct simulated_sink *self, struct delivery *delivery, enum verdict verdict)
{
    if (verdict != VERDICT_DELIVERED && !is_bad(delivery) && strikes(FAULT_SINK, 4)) {
        check_arrival(delivery);
        fate_of(delivery)->may_repeat = true;
    }
    finish(self, delivery, verdict);
}

/* HTTP and the single sink: requests overtake each other freely. */
static void work_singly(struct simulated_sink *self)
{
    for (GList *link = self->flying.head, *next; link; link = next) {
        next = link->next;
        if (is_due(link->data))
            answer(self, link->data, judge(self, link->data));
    }
}

/* The producer's weakness: if its first event for a partition fails, the broker takes the next ones. */
static void let_followers_through(struct simulated_sink *self, const struct delivery *failed)
{
    for (GList *link = self->flying.head, *next; link; link = next) {
        struct delivery *delivery = link->data;

        next = link->next;
        if (destination_of(delivery) == destination_of(failed) &&
            (row_of(delivery)->key & 1) == (row_of(failed)->key & 1) && !is_bad(delivery))
            finish(self, delivery, VERDICT_DELIVERED);
    }
}

/* Each topic takes its events in order, and the first failure ends the producer's life. */
static void work_gapless(struct simulated_sink *self)
{
    bool is_blocked[DESTINATIONS] = {false};

    for (GList *link = self->flying.head, *next; link && !self->has_failed; link = next) {
        struct delivery *delivery = link->data;
        bool *is_known = &self->is_known[destination_of(delivery)][row_of(delivery)->key & 1];

        next = link->next;
        is_blocked[destination_of(delivery)] |= !is_due(delivery);
        if (is_blocked[destination_of(delivery)])
            continue;
        answer(self, delivery, judge(self, delivery));
        self->has_failed = delivery->verdict != VERDICT_DELIVERED;
        if (self->has_failed && !*is_known)
            let_followers_through(self, delivery);
        *is_known = true;
    }
    if (self->has_failed)
        finish_all(self, VERDICT_RETURNED);
}

static void abort_transaction(struct simulated_sink *self, enum verdict verdict)
{
    if (self->flying.length > 0)
        world.outcomes->data[self->transaction] = OUTCOME_ABORTED;
    finish_all(self, verdict);
}

static void work_transaction(struct simulated_sink *self)
{
    for (GList *link = self->flying.head; link; link = link->next)
        if (!is_due(link->data))
            return;
    if (world.outcomes->data[self->transaction] == OUTCOME_ABORTED)
        finish_all(self, VERDICT_RETURNED);
    for (GList *link = self->flying.head; link; link = link->next) {
        enum verdict verdict = judge(self, link->data);

        if (verdict == VERDICT_REJECTED)
            finish(self, link->data, verdict);
        if (verdict != VERDICT_DELIVERED) {
            world.outcomes->data[self->transaction] = OUTCOME_ABORTED;
            finish_all(self, verdict == VERDICT_REJECTED ? VERDICT_RETURNED : verdict);
            return;
        }
    }
    if (self->flying.length > 0)
        world.outcomes->data[self->transaction] = OUTCOME_COMMITTED;
    finish_all(self, VERDICT_DELIVERED);
}

bool sink_work(struct sink *sink)
{
    struct simulated_sink *self = self_of(sink);

    if (self->flying.length > 0)
        (sink->begin ? work_transaction : self->kind == SINK_KAFKA ? work_gapless : work_singly)(self);
    return self->finished->len > 0;
}

static enum readiness check(struct sink *sink G_GNUC_UNUSED, const char *destination, struct error *err)
{
    if (destination && world.table.now_ms < world.destinations[*destination - 'a'].missing_until_ms) {
        error_set(err, ERROR_UNAVAILABLE, "no such topic");
        return READINESS_UNAVAILABLE;
    }
    return destination && strikes(FAULT_MISSING, 30) ? READINESS_UNKNOWN : READINESS_READY;
}

static bool accepts(struct sink *sink, struct error *err G_GNUC_UNUSED)
{
    return !sink->begin || self_of(sink)->flying.length + self_of(sink)->finished->len == 0;
}

static void send(struct sink *sink, struct delivery *delivery)
{
    bool is_slow = world.table.now_ms < world.destinations[destination_of(delivery)].slow_until_ms;

    if (world.table.now_ms >= self_of(sink)->assignment->trusted_until_ms)
        check_failed("an event was sent after its lease may have run out", row_of(delivery));
    delivery->offset = world.table.now_ms + pick(is_slow ? 4000 : 40);
    delivery->link.data = delivery;
    g_queue_push_tail_link(&self_of(sink)->flying, &delivery->link);
}

static void collect(struct sink *sink, GPtrArray *finished)
{
    struct simulated_sink *self = self_of(sink);

    g_ptr_array_extend(finished, self->finished, NULL, NULL);
    g_ptr_array_set_size(self->finished, 0);
    if (!self->has_failed)
        return;
    g_assert(self->flying.length == 0);
    self->has_failed = false;
    memset(self->is_known, 0, sizeof self->is_known);
    sink->replaced++;
}

static void recall(struct sink *sink)
{
    struct simulated_sink *self = self_of(sink);

    if (sink->begin) {
        abort_transaction(self, VERDICT_RETURNED);
    } else if (self->kind == SINK_KAFKA) {
        finish_all(self, VERDICT_RETURNED);
        self->has_failed = true;
    }
}

static void close_sink(struct sink *sink)
{
    g_ptr_array_unref(self_of(sink)->finished);
    g_free(sink);
}

static const char *begin(struct sink *sink)
{
    struct simulated_sink *self = self_of(sink);

    g_assert(self->flying.length == 0);
    self->transaction = world.outcomes->len;
    g_byte_array_append(world.outcomes, &(guint8){OUTCOME_OPEN}, 1);
    g_snprintf(self->name, sizeof self->name, "%u", self->transaction);
    return self->name;
}

static void commit(struct sink *sink, bool is_stored)
{
    if (!is_stored)
        abort_transaction(self_of(sink), VERDICT_RETURNED);
}

static bool was_committed(struct sink *sink G_GNUC_UNUSED, const char *transaction, bool *committed,
                          struct error *err)
{
    guint8 *outcome = &world.outcomes->data[g_ascii_strtoll(transaction, NULL, 10)];

    if (strikes(FAULT_SINK, 8))
        return error_set(err, ERROR_UNAVAILABLE, "no coordinator");
    *committed = *outcome == OUTCOME_COMMITTED;
    if (!*committed)
        *outcome = OUTCOME_ABORTED;
    return true;
}

struct sink *sink_open(enum sink_kind kind, const struct assignment *assignment)
{
    bool is_transactional = world.is_exactly_once && kind != SINK_HTTP;
    struct simulated_sink self = {.sink = {check, accepts, send, NULL, collect, recall, close_sink,
                                           is_transactional ? begin : NULL, commit, was_committed, 0},
                                  .kind = kind,
                                  .assignment = assignment,
                                  .finished = g_ptr_array_new()};

    return g_memdup2(&self, sizeof self);
}
