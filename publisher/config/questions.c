/* The questions that `outbox init` left in the file: comments that begin "# DECIDE:". */
#include "config/loading.h"

#include "base/text.h"

#include <string.h>

enum {
    SHOWN_CHARACTERS = 300
};

/* Outside of strings and other comments: the question, the comment lines that continue it, and the setting
 * directly below, commented out or not. */
static const char question_pattern[] =
    "\\#[ \\t]*+DECIDE:(?<text>[^\\n]*+"
    "(?:\\n[ \\t]*+\\#(?![ \\t]*+(?:DECIDE:|[\\w.]++[ \\t]*+=))[^\\n]*+)*+)"
    "(?:\\n[ \\t]*+\\#?[ \\t]*+(?<name>[\\w.]++)[ \\t]*+=)?"
    "|(?:\"(?:[^\"\\\\]++|\\\\.)*+\"|(?:\\#|//)[^\\n]*+|/\\*.*?\\*/)"
    "(*SKIP)(*FAIL)";

/* The setting of that name in the group that the line is in, or NULL. */
static const struct option *option_at(const config_setting_t *root, unsigned line, const char *name)
{
    const char *group = "";

    for (int i = 0; i < config_setting_length(root); i++) {
        const config_setting_t *setting = config_setting_get_elem(root, (unsigned)i);

        if (config_setting_source_line(setting) <= line)
            group = config_setting_name(setting);
    }
    g_autofree char *path = g_strconcat(group, ".", name, NULL);
    const struct option *option = option_find(strchr(name, '.') ? name : path);

    return option && option_is_scalar(option) ? option : NULL;
}

static char *one_line(const char *comment)
{
    g_auto(GStrv) lines = g_regex_split_simple("\\n[ \\t]*#", comment, G_REGEX_RAW, 0);
    g_autofree char *joined = g_strstrip(g_strjoinv("", lines));
    g_autofree char *printable = text_printable(joined);

    return text_cut(printable, SHOWN_CHARACTERS);
}

static void add_question(struct config *config, unsigned line, const char *comment,
                         const struct option *answer)
{
    g_autofree char *text = one_line(comment);
    struct gap question = {.key = answer ? option_field(answer, &config->settings) : NULL};

    error_set(&question.error, ERROR_USAGE, "%s:%u: a DECIDE is still open: %s", config->inputs->path, line,
              text);
    if (answer)
        error_hint(&question.error, "set %s; or settle it another way, and delete the comment", answer->path);
    else
        error_hint(&question.error, "settle it, and delete the comment");
    g_array_append_val(config->questions, question);
}

void questions_read(struct config *config, const char *text, const config_setting_t *root)
{
    g_autoptr(GRegex) regex = g_regex_new(question_pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    unsigned line = 1;
    int counted = 0;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *comment = g_match_info_fetch_named(match, "text");
        g_autofree char *name = g_match_info_fetch_named(match, "name");
        int start = 0;

        g_match_info_fetch_pos(match, 0, &start, NULL);
        for (; counted < start; counted++)
            line += text[counted] == '\n';
        add_question(config, line, comment, name ? option_at(root, line, name) : NULL);
    }
}

/* A question is open until its comment is deleted, or its setting is given in any of the three ways. */
void questions_settle(struct config *config)
{
    for (unsigned i = config->questions->len; i-- > 0;)
        if (loading_is_given(config, g_array_index(config->questions, struct gap, i).key))
            g_array_remove_index(config->questions, i);
    for (unsigned i = 0; i < config->questions->len; i++)
        loading_warn(config, "%s", g_array_index(config->questions, struct gap, i).error.message);
}
