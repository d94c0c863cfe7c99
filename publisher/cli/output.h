/* What commands print: aligned tables for people, JSON for scripts, and progress on stderr. Every string is
 * made printable, so users' text cannot steer a terminal. Only main's thread. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

void output_json(const json_t *value);
void output_json_line(const json_t *value);
void output_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* On stderr, with its hint. */
void output_error(const struct error *err);

enum cell_type {
    CELL_TEXT,
    CELL_NUMBER, /* rounded, and aligned to the right */
    CELL_TIME,   /* RFC 3339, shown to the second */
    CELL_AGE,    /* RFC 3339, shown as how long ago */
    CELL_RANGES, /* an array of rising numbers, shown as 0-3,8 */
};

/* A list of columns ends with a NULL member. */
struct output_column {
    const char *member;
    const char *title;
    enum cell_type type;
    int max_width; /* longer text is cut; 0 is no limit */
};

/* Prints an array of objects under a line of titles, leaving out the columns that are null throughout. */
void output_table(const json_t *rows, const struct output_column *columns);

/* The same after an empty line and a heading, unless there are no rows. */
void output_section(const char *heading, const json_t *rows, const struct output_column *columns);

/* As "4s", "3m 20s" or "2d 5h". Free the result with g_free. */
char *output_duration(double seconds);

/* Shows work that lasts more than a second. It starts zeroed, but for `doing`. */
struct meter {
    const char *doing;
    int64_t next_ms;
    bool on_screen;
};

void meter_report(int64_t done, int64_t total, void *meter);
void meter_clear(struct meter *meter);
