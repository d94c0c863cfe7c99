#include "encode/schema/protobuf.h"

#include "encode/schema/varint.h"

#include <string.h>

/* Comments and strings are passed over, and words are taken whole. */
static const char token_pattern[] =
    "(?://[^\\n]*+|/\\*.*?\\*/|\"(?:[^\"\\\\]++|\\\\.)*+\"|'(?:[^'\\\\]++|\\\\.)*+')"
    "(*SKIP)(*FAIL)|[\\w.]++|\\S";

static GPtrArray *split(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(token_pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *tokens = g_ptr_array_new_with_free_func(g_free);

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(tokens, g_match_info_fetch(match, 0));
    return tokens;
}

static bool is_token(const GPtrArray *tokens, guint at, const char *text)
{
    return at < tokens->len && strcmp(tokens->pdata[at], text) == 0;
}

/* The message's index among those that are declared directly in the block that begins at `*at`, or -1. Moves
 * `*at` into its own block. The messages that map fields imply are not counted, as in Confluent's registry.
 */
static int enter_message(const GPtrArray *tokens, guint *at, const char *name)
{
    int index = 0;

    for (int depth = 0; *at < tokens->len && depth >= 0; ++*at) {
        depth += is_token(tokens, *at, "{") - is_token(tokens, *at, "}");
        if (depth != 0 || !is_token(tokens, *at, "message") || !is_token(tokens, *at + 2, "{"))
            continue;
        if (is_token(tokens, *at + 1, name)) {
            *at += 3;
            return index;
        }
        index++;
    }
    return -1;
}

static const char *without_package(const GPtrArray *tokens, const char *name)
{
    name += *name == '.';
    for (guint at = 0; at < tokens->len; at++) {
        if (!is_token(tokens, at, "package") || !is_token(tokens, at + 2, ";"))
            continue;
        const char *package = tokens->pdata[at + 1];

        if (g_str_has_prefix(name, package) && name[strlen(package)] == '.')
            return name + strlen(package) + 1;
    }
    return name;
}

bool protobuf_append_indexes(const char *text, const char *message, GString *out, struct error *err)
{
    g_autoptr(GPtrArray) tokens = split(text);
    g_auto(GStrv) names = g_strsplit(message ? without_package(tokens, message) : "", ".", 0);
    size_t start = out->len;
    guint at = 0;
    int index = 0;

    for (char **name = names; *name && index >= 0; name++) {
        index = enter_message(tokens, &at, *name);
        varint_append(out, index);
    }
    if (index < 0 || (message && !*names)) {
        error_set(err, ERROR_FAILED, "it has no message \"%s\"", message);
        return error_hint(err, "correct the route's message; write a nested one as \"Outer.Inner\"");
    }
    /* The count comes first, but the first message is a single zero. */
    if (g_strv_length(names) != 1 || index != 0)
        varint_insert(out, start, g_strv_length(names));
    return true;
}
