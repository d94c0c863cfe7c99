#include "base/log.h"

#include "base/clock.h"
#include "base/log_output.h"
#include "base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    CHANGE_MS = 10000,
    MAX_CAUSES = 1024,
    FIRST_BACKOFF_MS = 50,
    MAX_DOUBLINGS = 5,
};

static const char *const level_names[] = {"debug", "info", "warning", "error"};
static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static _Atomic enum log_format style = LOG_FORMAT_TEXT;
static _Thread_local char thread_context[32];
static _Thread_local char thread_outbox[160];
static GMutex causes_lock;
static guint standing[MAX_CAUSES]; /* the hashes of causes that were logged, and have not ended */

void log_configure(enum log_level level, enum log_format format)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&causes_lock);

    memset(standing, 0, sizeof standing);
    threshold = level;
    style = format;
}

void log_set_context(const char *context)
{
    g_strlcpy(thread_context, context, sizeof thread_context);
}

void log_set_outbox(const char *name)
{
    g_strlcpy(thread_outbox, name ?: "", sizeof thread_outbox);
}

static void format_time(char *text, size_t size)
{
    struct timespec now;
    struct tm utc;

    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(text, size, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
    g_snprintf(text + length, size - length, ".%03ldZ", now.tv_nsec / 1000000);
}

static char *json_line(const char *time, const char *level, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    json_auto_t *entry = json_pack("{ss ss ss* ss* ss}", "time", time, "level", level, "context",
                                   *thread_context ? thread_context : NULL, "outbox",
                                   *thread_outbox ? thread_outbox : NULL, "message", valid);
    char *text = json_dumps(entry, JSON_COMPACT | JSON_ENSURE_ASCII);
    char *line = g_strconcat(text, "\n", NULL);

    free(text);
    return line;
}

static char *format_line(enum log_level level, const char *message)
{
    char time[32];

    format_time(time, sizeof time);
    if (style == LOG_FORMAT_JSON)
        return json_line(time, level_names[level], message);
    g_autofree char *named = *thread_outbox ? g_strdup_printf("[%s] %s", thread_outbox, message) : NULL;
    g_autofree char *shown = text_printable(named ?: message);
    return g_strdup_printf("%s %-7s %s%s%s\n", time, level_names[level], thread_context,
                           *thread_context ? ": " : "", shown);
}

void log_write(enum log_level level, const char *format, ...)
{
    va_list arguments;

    if (level < threshold)
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_output_write(format_line(level, message));
}

/* An error, which no log.level hides, since the missing lines may have been errors. */
static char *gap_line(uint64_t dropped)
{
    g_autofree char *message =
        g_strdup_printf("lines dropped here, as stderr did not take them: %" G_GUINT64_FORMAT, dropped);

    return format_line(LOG_LEVEL_ERROR, message);
}

void log_detach(void)
{
    log_output_detach(gap_line);
}

/* A server that is away is one cause, for however many outboxes. */
static guint hash_cause(const struct error *err)
{
    return (g_str_hash(err->message) ^ (err->kind == ERROR_UNAVAILABLE ? 0 : g_str_hash(thread_outbox)))
               << 1 |
           1;
}

/* Notes that a cause begins or ends, and returns whether it was news. It knows only the latest ones. */
static bool note_cause(guint cause, bool stands)
{
    static unsigned next;
    bool is_news = true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&causes_lock);

    for (int i = 0; i < MAX_CAUSES; i++)
        if (standing[i] == cause) {
            is_news = false;
            standing[i] = stands ? cause : 0;
        }
    if (is_news && stands)
        standing[next++ % MAX_CAUSES] = cause;
    return is_news;
}

void log_cause(const char *effect, const struct error *err)
{
    g_autofree char *text = error_text(err);

    if (note_cause(hash_cause(err), true))
        log_warning("%s: %s", effect, text);
}

void log_cause_ends(const struct error *err)
{
    note_cause(hash_cause(err), false);
}

int trouble_report(struct trouble *trouble, const char *doing, const struct error *err)
{
    int64_t now_ms = clock_ms();
    bool has_changed = now_ms - trouble->logged_ms >= CHANGE_MS && trouble->cause != hash_cause(err);

    if (trouble->failures == 0 || has_changed) {
        g_autofree char *effect = g_strconcat(doing, " failed", NULL);

        if (trouble->failures > 0)
            note_cause(trouble->cause, false);
        log_cause(effect, err);
        trouble->cause = hash_cause(err);
        trouble->logged_ms = now_ms;
    }
    unsigned doublings = MIN(trouble->failures, MAX_DOUBLINGS);
    trouble->failures++;
    return FIRST_BACKOFF_MS << doublings;
}

void trouble_clear(struct trouble *trouble, const char *doing)
{
    if (trouble->failures > 0) {
        note_cause(trouble->cause, false);
        log_info("%s works again", doing);
    }
    trouble->failures = 0;
}
