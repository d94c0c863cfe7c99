#include "config/questions.h"

#include "base/text.h"

#include <string.h>

enum {
    SHOWN_CHARACTERS = 300
};

/* A comment that begins "# DECIDE:". */
struct question {
    unsigned line;
    char *text;
    const struct option *answer; /* the setting that closes it, or NULL */
};

/* Outside of strings and other comments: the question, the comment lines that continue it, and the setting
 * directly below, commented out or not. */
static const char question_pattern[] =
    "\\#[ \\t]*+DECIDE:(?<text>[^\\n]*+"
    "(?:\\n[ \\t]*+\\#(?![ \\t]*+(?:DECIDE:|[\\w.]++[ \\t]*+=))[^\\n]*+)*+)"
    "(?:\\n[ \\t]*+\\#?[ \\t]*+(?<name>[\\w.]++)[ \\t]*+=)?"
    "|(?:\"(?:[^\"\\\\]++|\\\\.)*+\"|(?:\\#|//)[^\\n]*+|/\\*.*?\\*/)"
    "(*SKIP)(*FAIL)";

static void question_clear(void *pointer)
{
    struct question *question = pointer;

    g_free(question->text);
}

GArray *questions_new(void)
{
    GArray *questions = g_array_new(FALSE, FALSE, sizeof(struct question));

    g_array_set_clear_func(questions, question_clear);
    return questions;
}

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
        struct question question = {line, one_line(comment), name ? option_at(root, line, name) : NULL};
        g_array_append_val(config->questions, question);
    }
}

/* A question is open until its comment is deleted, or its setting is given in any of the three ways. */
static bool is_open(const struct config *config, const struct question *question)
{
    return !question->answer ||
           !loading_is_given(config, option_field(question->answer, (void *)&config->settings));
}

static void describe(const struct config *config, const struct question *question, struct error *err)
{
    error_set(err, ERROR_USAGE, "%s:%u: a DECIDE is still open: %s", config->path, question->line,
              question->text);
    if (question->answer)
        error_hint(err, "set %s; or settle it another way, and delete the comment", question->answer->path);
    else
        error_hint(err, "settle it, and delete the comment");
}

void questions_warn(struct config *config)
{
    for (unsigned i = 0; i < config->questions->len; i++) {
        const struct question *question = &g_array_index(config->questions, struct question, i);
        struct error open = {0};

        if (!is_open(config, question))
            continue;
        describe(config, question, &open);
        loading_warn(config, "%s", open.message);
    }
}

bool questions_check(const struct config *config, struct error *err)
{
    for (unsigned i = 0; i < config->questions->len; i++) {
        const struct question *question = &g_array_index(config->questions, struct question, i);

        if (is_open(config, question)) {
            describe(config, question, err);
            return false;
        }
    }
    return true;
}
