/* Watches, on threads of its own, whether the Kafka cluster can be reached and which topics it will take.
 * The instance owns it; any thread asks. */
#pragma once

#include "base/settings.h"
#include "relay/sink.h"
#include "sink/kafka/refusals.h"

struct cluster;

/* `changed`, unless NULL, is called from a watching thread whenever an answer below may have changed.
 * `settings` must outlive the cluster. */
struct cluster *cluster_open(const struct settings *settings, void (*changed)(void *context), void *context,
                             struct error *err);
void cluster_close(struct cluster *cluster);

/* False, with the cause (a refused login, a bad certificate, ...), also before the first contact. */
bool cluster_is_reachable(struct cluster *cluster, struct error *err);

/* The same, once Kafka has answered, or has had some seconds to. */
bool cluster_await(struct cluster *cluster, struct error *err);

/* False, with the cause, unless metadata has confirmed the topic. It waits for a recent answer until
 * `wait_ms` after the first question; a topic that is not ready is looked up again for as long as someone
 * asks. */
bool cluster_topic_is_ready(struct cluster *cluster, const char *name, int wait_ms, struct error *err);

/* Whether the topic can have events now, and else the cause. It never waits; after READINESS_UNKNOWN,
 * `changed` is called when there is an answer: ask again then. If Kafka is silent, it is not called, and
 * READINESS_UNKNOWN ends after a second. With kafka.create_topics, this call alone has a missing topic
 * created. */
enum readiness cluster_ask(struct cluster *cluster, const char *name, struct error *err);

/* Rises whenever a topic is found gone, or with another number of partitions. librdkafka may keep the old
 * number for minutes, so a producer from an earlier generation would put keys in the wrong places. */
unsigned cluster_generation(struct cluster *cluster);

struct refusals *cluster_refusals(struct cluster *cluster);

/* Whether the last answer about the topic was that it does not exist. */
bool cluster_topic_is_missing(struct cluster *cluster, const char *name);

/* Whether events may be waiting only for a topic that is being created. */
bool cluster_is_creating(struct cluster *cluster);

/* Has the topics confirmed anew, as a producer was refused one. */
void cluster_look_again(struct cluster *cluster);
