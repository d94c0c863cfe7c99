/* The log, on stderr, one line an entry. Any thread. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
};

enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON,
};

/* Under a new configuration, every cause is news again. */
void log_configure(enum log_level level, enum log_format format);

/* For a daemon, before it starts a thread: lines are dropped rather than waited for. See log_output.h. */
void log_detach(void);

/* Names the calling thread in its entries. */
void log_set_context(const char *context);

/* Names the outbox that the calling thread's entries are about from now on; NULL for none. */
void log_set_outbox(const char *name);

void log_write(enum log_level level, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)

/* Warns of a cause with its remedy: once, however many threads meet it, until one says that it has ended. */
void log_cause(const char *effect, const struct error *err);
void log_cause_ends(const struct error *err);

/* A fault that a loop meets again and again. One thread owns each; it starts zeroed. */
struct trouble {
    unsigned failures;
    int64_t logged_ms;
    unsigned cause; /* a hash of what was logged then */
};

/* Logs the first failure, and later ones if their cause is another. Returns how long to back off, in ms. */
int trouble_report(struct trouble *trouble, const char *doing, const struct error *err);

/* Logs the recovery, if there was trouble. */
void trouble_clear(struct trouble *trouble, const char *doing);
