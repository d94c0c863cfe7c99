/* Linked into the program only under AddressSanitizer. librdkafka loses its copy of the offsets, some 350
 * bytes, when a producer is destroyed while they are on their way. This excuses what that one call allocates.
 */
#include <librdkafka/rdkafka.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void __lsan_disable(void);
void __lsan_enable(void);
__typeof__(rd_kafka_send_offsets_to_transaction) __real_rd_kafka_send_offsets_to_transaction,
    __wrap_rd_kafka_send_offsets_to_transaction;

rd_kafka_error_t *__wrap_rd_kafka_send_offsets_to_transaction(rd_kafka_t *client,
                                                              const rd_kafka_topic_partition_list_t *offsets,
                                                              const rd_kafka_consumer_group_metadata_t *group,
                                                              int timeout_ms)
{
    __lsan_disable();
    rd_kafka_error_t *error = __real_rd_kafka_send_offsets_to_transaction(client, offsets, group, timeout_ms);

    __lsan_enable();
    return error;
}
/* NOLINTEND(bugprone-reserved-identifier) */
