/* Avro's binary form, straight from JSON text. Pure.
 *
 * Apache's C library does not serve here: it drops defaults and logical types when it reads a schema, cannot
 * refer to the types of another, and reads no JSON values. */
#pragma once

#include "base/error.h"

struct avro;

/* `references` are the texts of the schemas that it refers to, each after its own; NULL, or ended by it. */
struct avro *avro_parse(const char *text, const char *const *references, struct error *err);
void avro_free(struct avro *avro);

/* Appends the value of well-formed `json`. If that does not fit, `err` names the field, but never a value or
 * a map's key. */
MUST_CHECK bool avro_write(const struct avro *avro, const char *json, size_t size, GString *out,
                           struct error *err);
