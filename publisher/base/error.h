/* What went wrong and what to do about it. The caller owns the struct, usually on its stack. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MUST_CHECK G_GNUC_WARN_UNUSED_RESULT

enum error_kind {
    ERROR_NONE,
    ERROR_FAILED,      /* exit status 1 */
    ERROR_UNAVAILABLE, /* a server is away, so trying again may help; exit status 1 */
    ERROR_USAGE,       /* wrong usage or configuration; exit status 2 */
};

struct error {
    enum error_kind kind;
    char code[6]; /* the SQLSTATE, where PostgreSQL gave one */
    char message[1024];
    char hint[4096]; /* it may be SQL that names each of our objects */
};

/* Fills `err`, clearing its code and hint. Both return false, for `return error_set(...)`. */
bool error_set(struct error *err, enum error_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool error_hint(struct error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts "`subject`: " before the message. Returns false. */
bool error_prefix(struct error *err, const char *subject);

/* The same with an outbox's name, unless that is NULL. */
bool error_name_outbox(struct error *err, const char *name);

/* Whether a statement gave up waiting for a lock. */
bool error_is_locked_out(const struct error *err);

/* The message and the hint as one line. Free it with g_free. */
char *error_text(const struct error *err);
