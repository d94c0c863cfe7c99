/* Names Kafka transactions, and finds out for good whether one was committed. Any thread.
 *
 * A transaction's name is `<id>:<topic>:<number>`. The id is a producer's transactional.id, and also the
 * group whose offset on that topic is the number of that producer's last committed transaction. */
#pragma once

#include "sink/kafka/kafka.h"

/* An id that has never been used; free it with g_free. */
char *transactions_new_id(const char *deployment);
char *transactions_name(const char *id, const char *topic, int64_t number);

/* Fences the id, so that it commits nothing more, and then gives the number of its last commit; negative if
 * none. It waits some seconds at most. */
MUST_CHECK bool transactions_read_last(const struct settings *settings, const char *id, const char *topic,
                                       int64_t *committed, struct error *err);

/* The same, but only if the cluster has confirmed the topic, or it is a former one that is gone. */
MUST_CHECK bool transactions_settle(const struct settings *settings, struct cluster *cluster, const char *id,
                                    const char *topic, int64_t *committed, struct error *err);

/* The same for one transaction, by its name. `settled` remembers the answers, as id -> int64_t, and frees
 * both. An at-least-once instance may lack the rights, so for it a failure counts as no commit. */
MUST_CHECK bool transactions_was_committed(const struct kafka_sink_options *options, GHashTable *settled,
                                           const char *name, bool *committed, struct error *err);
