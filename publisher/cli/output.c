#include "cli/output.h"

#include "base/clock.h"
#include "base/log_output.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

static const char nothing[] = "-";

/* In ASCII, as some other characters steer terminals. */
static void print_json(const json_t *value, size_t layout)
{
    json_dumpf(value, stdout, layout | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    putchar('\n');
}

void output_json(const json_t *value)
{
    print_json(value, JSON_INDENT(2));
}

void output_json_line(const json_t *value)
{
    print_json(value, JSON_COMPACT);
}

void output_line(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text);
    puts(printable);
}

static void print_labelled(const char *label, const char *text)
{
    g_autofree char *shown = text_printable(text);

    if (*shown)
        log_output_write(g_strdup_printf("%s: %s\n", label, shown));
}

void output_error(const struct error *err)
{
    print_labelled("outbox", err->message);
    print_labelled("hint", err->hint);
}

char *output_duration(double seconds)
{
    int whole = (int)CLAMP(seconds, 0, G_MAXINT);

    if (whole < 60)
        return g_strdup_printf("%ds", whole);
    if (whole < 3600)
        return g_strdup_printf("%dm %ds", whole / 60, whole % 60);
    if (whole < 86400)
        return g_strdup_printf("%dh %dm", whole / 3600, whole / 60 % 60);
    return g_strdup_printf("%dd %dh", whole / 86400, whole / 3600 % 24);
}

static int character_width(const char *at)
{
    gunichar c = g_utf8_get_char(at);

    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

static int text_width(const char *text)
{
    int width = 0;

    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

static char *text_cell(const char *text, int max_width)
{
    g_autofree char *printable = text_printable(text);

    if (!max_width || text_width(printable) <= max_width)
        return g_steal_pointer(&printable);
    char *end = printable;
    for (int width = 1; (width += character_width(end)) <= max_width;)
        end = g_utf8_next_char(end);
    *end = '\0';
    return g_strconcat(printable, "…", NULL);
}

static char *time_cell(const char *text, enum cell_type type)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);

    if (!time)
        return text_printable(text);
    if (type == CELL_TIME)
        return g_date_time_format(time, "%FT%TZ");
    return output_duration((double)g_get_real_time() / G_USEC_PER_SEC - (double)g_date_time_to_unix(time));
}

static char *ranges_cell(const json_t *numbers)
{
    GString *text = g_string_new(json_array_size(numbers) ? "" : "none");

    for (size_t i = 0; i < json_array_size(numbers); i++) {
        json_int_t first = json_integer_value(json_array_get(numbers, i));
        json_int_t last = first;

        for (; json_integer_value(json_array_get(numbers, i + 1)) == last + 1; i++)
            last++;
        g_string_append_printf(text, "%s%lld", text->len ? "," : "", first);
        if (last > first)
            g_string_append_printf(text, "-%lld", last);
    }
    return g_string_free(text, FALSE);
}

/* NULL for a null. */
static char *cell(const json_t *row, const struct output_column *column)
{
    const json_t *value = json_object_get(row, column->member);

    if (json_is_number(value))
        return g_strdup_printf("%.0f", json_number_value(value));
    if (json_is_array(value))
        return ranges_cell(value);
    if (!json_is_string(value))
        return NULL;
    if (column->type == CELL_TIME || column->type == CELL_AGE)
        return time_cell(json_string_value(value), column->type);
    return text_cell(json_string_value(value), column->max_width);
}

/* 0 if the column is null throughout. */
static int column_width(const json_t *rows, const struct output_column *column)
{
    int width = 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autofree char *text = cell(json_array_get(rows, i), column);

        if (text)
            width = MAX(width, MAX(text_width(text), text_width(column->title)));
    }
    return width;
}

/* A NULL row prints the titles. */
static void print_row(const json_t *row, const struct output_column *columns, const GArray *widths)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (guint i = 0; i < widths->len; i++) {
        int width = g_array_index(widths, int, i);
        g_autofree char *value = row ? cell(row, &columns[i]) : g_strdup(columns[i].title);
        const char *text = value ? value : nothing;
        int padding = width - text_width(text);

        if (width && columns[i].type == CELL_NUMBER)
            g_string_append_printf(line, "%*s%s  ", padding, "", text);
        else if (width)
            g_string_append_printf(line, "%s%*s  ", text, padding, "");
    }
    puts(g_strchomp(line->str));
}

void output_table(const json_t *rows, const struct output_column *columns)
{
    g_autoptr(GArray) widths = g_array_new(FALSE, FALSE, sizeof(int));

    if (json_array_size(rows) == 0)
        return;
    for (const struct output_column *column = columns; column->member; column++) {
        int width = column_width(rows, column);

        g_array_append_val(widths, width);
    }
    print_row(NULL, columns, widths);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(json_array_get(rows, i), columns, widths);
}

void output_section(const char *heading, const json_t *rows, const struct output_column *columns)
{
    if (json_array_size(rows) == 0)
        return;
    putchar('\n');
    output_line("%s", heading);
    output_table(rows, columns);
}

void meter_report(int64_t done, int64_t total, void *meter)
{
    struct meter *self = meter;

    if (!self->next_ms)
        self->next_ms = clock_ms() + 1000;
    if (clock_ms() < self->next_ms)
        return;
    self->on_screen = isatty(STDERR_FILENO);
    self->next_ms = clock_ms() + (self->on_screen ? 200 : 5000);
    fprintf(stderr, "%s: %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " events%s", self->doing, done, total,
            self->on_screen ? "\033[K\r" : "\n");
}

void meter_clear(struct meter *meter)
{
    if (meter->on_screen)
        fputs("\033[K", stderr);
    meter->on_screen = false;
}
