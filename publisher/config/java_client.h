/* Reads the properties of Kafka's Java client, and gives librdkafka's for them. Any thread. */
#pragma once

#include "base/error.h"

/* A table of values by name, from text as java.util.Properties reads it. NULL if none of the properties is
 * one that only Java has: the text is then librdkafka's, in which a backslash is no escape. */
GHashTable *java_client_parse(const char *text);

/* Replaces the properties of a login and of TLS. `given` has the interned names of those that
 * are set elsewhere, and so need no store from here. */
MUST_CHECK bool java_client_translate(GHashTable *properties, GHashTable *given, struct error *err);
