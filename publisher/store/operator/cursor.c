#include "store/operator/cursor.h"

#include <string.h>

static const char *order_name(const struct cursor *cursor)
{
    return cursor->order == ORDER_QUEUED        ? "oldest first"
           : cursor->order == ORDER_LAST_QUEUED ? "last queued first"
                                                : "newest first";
}

void cursor_move(struct cursor *cursor, int64_t seq, int64_t identity, const char *time)
{
    *cursor = (struct cursor){.order = cursor->order, .is_set = true, .seq = seq, .identity = identity};
    g_strlcpy(cursor->time, time ?: "-infinity", sizeof cursor->time);
}

static char *mark_of(const struct settings *settings)
{
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, settings->name, -1);

    digest[12] = '\0';
    return digest;
}

static char *spell(const struct cursor *cursor, const struct settings *settings)
{
    g_autofree char *mark = mark_of(settings);
    g_autofree char *plain =
        g_strdup_printf("%c,%s,%" G_GINT64_FORMAT ",%" G_GINT64_FORMAT ",%s;", cursor->order, mark,
                        cursor->seq, cursor->identity, cursor->time);
    char *text = g_base64_encode((const guchar *)plain, strlen(plain));

    text[strcspn(text, "=")] = '\0';
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

json_t *cursor_end_page(json_t *page, const struct cursor *cursor, const struct settings *settings)
{
    g_autofree char *next = cursor->is_set && !cursor->is_foreign ? spell(cursor, settings) : NULL;

    json_object_update_new(
        page, json_pack("{s:b, s:s?, s:s}", "more", next != NULL, "next", next, "order", order_name(cursor)));
    return page;
}

/* The whole, and its five fields; or NULL. */
static GStrv split(const char *text)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    g_autofree char *padded = g_strconcat(trimmed, &"==="[(strlen(trimmed) + 3) % 4], NULL);
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &size);
    g_autofree char *plain = g_strndup((const char *)bytes, size);
    g_autoptr(GRegex) form =
        g_regex_new("^([a-z]),([0-9a-f]+),(-?[0-9]+),(-?[0-9]+),([-+:. 0-9a-zA-Z]+);$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return plain && g_regex_match(form, plain, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

bool cursor_read(struct cursor *cursor, const struct settings *settings, const char *text, struct error *err)
{
    if (!text)
        return true;
    g_auto(GStrv) fields = split(text);
    g_autofree char *mark = mark_of(settings);
    bool is_foreign = fields && strcmp(fields[2], mark) != 0;

    if (!fields || *fields[1] != (char)cursor->order || (is_foreign && !settings->is_named)) {
        error_set(err, ERROR_USAGE,
                  fields ? "the cursor is from another list" : "that is not a whole cursor");
        return error_hint(err, "give the `next` of the page before, with the same filters");
    }
    cursor_move(cursor, g_ascii_strtoll(fields[3], NULL, 10), g_ascii_strtoll(fields[4], NULL, 10),
                fields[5]);
    cursor->is_foreign = is_foreign;
    return true;
}
