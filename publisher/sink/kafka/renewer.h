/* Keeps the Kafka clients supplied with tokens. Clients whose settings name the same command or file share
 * one renewer, which has a thread for as long as it has clients. So no worker ever waits for a command. Any
 * thread. All of this does nothing for settings without a token. */
#pragma once

#include "base/settings.h"

struct rd_kafka_s;

/* The client gets the present token, and every later one. It connects once it has one. */
void renewer_add(const struct kafka_settings *settings, struct rd_kafka_s *client);
void renewer_remove(struct rd_kafka_s *client);

/* True, with the cause, while the last try has given no token. An earlier one may still be valid. */
bool renewer_is_failing(const struct kafka_settings *settings, struct error *err);
