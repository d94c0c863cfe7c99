/* Reads a configuration file however an editor saved it, as text that libconfig 1.5 cannot misread. Lines
 * keep their numbers. */
#include "config/loading.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_FILE_BYTES = 1 << 20
};

/* What libconfig would get wrong, outside of strings, comments and names. */
static const char pitfalls[] =
    "(?(DEFINE)(?<comment>(?:\\#|//)[^\\n]*+|/\\*.*?\\*/))"
    "(?:\"(?:[^\"\\\\\\n]++|\\\\.)*+\"|(?&comment)|[A-Za-z][-_A-Za-z0-9]*+)(*SKIP)(*FAIL)"
    "|0[xX][[:xdigit:]]++(?!L)|(?<![.\\d])\\d{10,}+(?![.eEL])" /* it wraps at 32 bits without an L */
    "|,(?=(?:\\s|\\xc2\\xa0|(?&comment))*+[\\])])"             /* it refuses a list's last comma */
    "|\\xc2\\xa0"                                              /* and a no-break space from a web page */
    "|\"|/\\*"   /* it takes the lines that follow into these, if they are not closed */
    "|@include"; /* it would read that file without these precautions */

struct mending {
    const char *path;
    struct error *err;
    bool failed;
};

static int line_at(const char *text, size_t offset)
{
    int line = 1;

    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

static GString *read_bytes(const char *what, const char *path, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    GString *bytes = g_string_sized_new(MAX_FILE_BYTES + 1);

    if (file)
        g_string_set_size(bytes, fread(bytes->str, 1, MAX_FILE_BYTES + 1, file));
    const char *problem = !file || ferror(file) ? g_strerror(errno) : NULL;
    if (file)
        (void)fclose(file);
    if (bytes->len > MAX_FILE_BYTES)
        problem = "it is larger than 1MB";
    if (!problem)
        return bytes;
    g_string_free(bytes, TRUE);
    error_set(err, ERROR_USAGE, "cannot read %s %s: %s", what, path, problem);
    return NULL;
}

static bool decode(GString *text, const char *path, struct error *err)
{
    /* Windows PowerShell's ">" writes UTF-16. */
    if (g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff")) {
        gsize length = 0;
        g_autofree char *utf8 =
            g_convert(text->str, (gssize)text->len, "UTF-8", "UTF-16", NULL, &length, NULL);

        if (utf8)
            g_string_append_len(g_string_truncate(text, 0), utf8, (gssize)length);
    }
    if (strlen(text->str) != text->len) {
        error_set(err, ERROR_USAGE, "%s:%d: the file has a zero byte", path,
                  line_at(text->str, strlen(text->str)));
        return error_hint(err, "save it as UTF-8 text");
    }
    if (g_str_has_prefix(text->str, "\xef\xbb\xbf"))
        g_string_erase(text, 0, 3);
    g_auto(GStrv) lines = g_regex_split_simple("\r*\n|\r", text->str, G_REGEX_RAW, 0);
    g_autofree char *joined = g_strjoinv("\n", lines);
    g_string_printf(text, "%s\n", joined);
    return true;
}

static gboolean mend(const GMatchInfo *match, GString *result, gpointer data)
{
    struct mending *mending = data;
    g_autofree char *found = g_match_info_fetch(match, 0);
    int start = 0;

    if (g_ascii_isdigit(*found)) {
        g_string_append_printf(result, "%sL", found);
        return FALSE;
    }
    if (!strchr("\"/@", *found)) {
        g_string_append_c(result, ' ');
        return FALSE;
    }
    g_match_info_fetch_pos(match, 0, &start, NULL);
    int line = line_at(g_match_info_get_string(match), (size_t)start);
    if (*found == '@') {
        error_set(mending->err, ERROR_USAGE, "%s:%d: @include is not supported", mending->path, line);
        error_hint(mending->err, "keep one file, and take what differs from the environment with ${NAME}");
    } else {
        error_set(mending->err, ERROR_USAGE, "%s:%d: %s", mending->path, line,
                  *found == '"' ? "a string does not end on its line" : "a comment is never closed");
        error_hint(mending->err, "add the missing %s", *found == '"' ? "quote" : "*/");
    }
    return mending->failed = true;
}

char *source_text_read(const char *what, const char *path, struct error *err)
{
    g_autoptr(GString) text = read_bytes(what, path, err);

    return text && decode(text, path, err) ? g_strdup(text->str) : NULL;
}

char *source_text_read_settings(const char *path, struct error *err)
{
    g_autofree char *text = source_text_read("the configuration file", path, err);

    if (!text && !*err->hint)
        error_hint(err, "name the file with -c or OUTBOX_CONFIG; `outbox init` prints one");
    if (!text)
        return NULL;
    struct mending mending = {.path = path, .err = err};
    g_autoptr(GRegex) regex = g_regex_new(pitfalls, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autofree char *mended = g_regex_replace_eval(regex, text, -1, 0, 0, mend, &mending, NULL);

    if (!mended)
        error_set(err, ERROR_USAGE, "%s: this is not a configuration file", path);
    return mending.failed ? NULL : g_steal_pointer(&mended);
}
