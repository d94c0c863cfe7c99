/* What the benchmark's programs share: connections that end the program on any failure. Any thread. */
#pragma once

#include <libpq-fe.h>
#include <librdkafka/rdkafka.h>
#include <stdint.h>

PGconn *postgres_connect(const char *url);

/* Returns `result` if it is a success. */
PGresult *postgres_checked(PGconn *connection, PGresult *result);

/* `properties` holds names and values in turn, and ends with NULL. */
rd_kafka_conf_t *client_configure(const char *brokers, const char *const *properties);
rd_kafka_t *client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf);

/* A read_committed consumer of every partition of `topic`, from `offset`, that reports each one's end. */
rd_kafka_t *consumer_open(const char *brokers, const char *topic, int64_t offset, int *partitions);

/* The number in a payload that begins {"n": "000000123", as tests/bench/events.py writes it; else -1. */
int64_t event_number(const rd_kafka_message_t *message);

int64_t number_argument(const char *text);
