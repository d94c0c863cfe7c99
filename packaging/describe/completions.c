#include "describe.h"

#include "cli/flags.h"

#include <stdio.h>
#include <string.h>

/* The values that a shell can offer for the flag, with spaces between them. */
static char *values_of(const struct flag *flag)
{
    GString *words = g_string_new(NULL);

    for (const struct option *option = options; strcmp(flag->name, "set") == 0 && option->path; option++)
        if (option_is_scalar(option))
            g_string_append_printf(words, "%s= ", option->path);
    return g_strchomp(g_string_free(words, FALSE));
}

/* The first sentence, without the characters that mean something to a shell's completion. */
static char *brief(const char *help)
{
    g_auto(GStrv) sentences = g_strsplit(help, ". ", 2);

    return g_strchomp(g_strdelimit(g_strdup(sentences[0]), "'\\[]`$", ' '));
}

static void print_bash_values(const struct command *command, const struct flag *flag)
{
    g_autofree char *values = values_of(flag);

    printf("    %s:--%s", command->name, flag->name);
    if (flag->letter)
        printf(" | %s:-%c", command->name, flag->letter);
    if (flag->type == FLAG_FILE)
        printf(") compopt -o default 2>/dev/null; return ;;\n");
    else
        printf(") words='%s' ;;\n", values);
}

void describe_bash_completion(void)
{
    printf("# shellcheck shell=bash\n_outbox() {\n    local words='' current=$2 previous=$3\n"
           "    COMPREPLY=()\n    case $((COMP_CWORD > 1)):${COMP_WORDS[1]} in 0:*) words='--help --version");
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    printf("' ;; esac\n    [[ $words ]] || case ${COMP_WORDS[1]}:$previous in\n");
    for (const struct command *const *command = commands; *command; command++) {
        g_autoptr(GPtrArray) flags = flags_of(*command);
        g_autoptr(GString) names = g_string_new(NULL);

        for (unsigned i = 0; i < flags->len; i++) {
            const struct flag *flag = flags->pdata[i];

            g_string_append_printf(names, " --%s", flag->name);
            if (flag->type != FLAG_SWITCH)
                print_bash_values(*command, flag);
        }
        printf("    %s:*) words='%s' ;;\n", (*command)->name, names->str + 1);
    }
    printf("    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null\n"
           "}\ncomplete -F _outbox outbox\n");
}

static void print_zsh_flag(const struct flag *flag)
{
    g_autofree char *values = values_of(flag);
    g_autofree char *help = brief(flag->help);
    bool has_value = flag->type != FLAG_SWITCH;

    if (flag->letter)
        printf(" \\\n      {-%c,--%s%s}'[%s]", flag->letter, flag->name, has_value ? "=" : "", help);
    else
        printf(" \\\n      '%s--%s%s[%s]", flag->repeats ? "*" : "", flag->name, has_value ? "=" : "", help);
    if (flag->type == FLAG_FILE)
        printf(":file:_files");
    else if (*values)
        printf(":value:compadd %s%s", g_str_has_suffix(values, "=") ? "-S \"\" " : "", values);
    else if (has_value)
        printf(":value: ");
    printf("'");
}

void describe_zsh_completion(void)
{
    printf("#compdef outbox\n\nif (( CURRENT == 2 )); then\n  local -a names=(\n");
    for (const struct command *const *command = commands; *command; command++) {
        g_autofree char *summary = brief((*command)->summary);

        printf("    '%s:%s'\n", (*command)->name, summary);
    }
    printf("  )\n  _describe command names\n  return\nfi\nshift words\n(( CURRENT-- ))\ncase $words[1] in\n");
    for (const struct command *const *command = commands; *command; command++) {
        g_autoptr(GPtrArray) flags = flags_of(*command);

        printf("  %s)\n    _arguments", (*command)->name);
        for (unsigned i = 0; i < flags->len; i++)
            print_zsh_flag(flags->pdata[i]);
        printf("%s ;;\n", (*command)->arguments ? " '*:argument: '" : "");
    }
    printf("esac\n");
}

static void print_fish_flag(const struct command *command, const struct flag *flag)
{
    g_autofree char *values = values_of(flag);
    g_autofree char *help = brief(flag->help);

    printf("complete -c outbox -n '__fish_seen_subcommand_from %s' -l %s", command->name, flag->name);
    if (flag->letter)
        printf(" -s %c", flag->letter);
    if (flag->type == FLAG_FILE)
        printf(" -r -F");
    else if (flag->type != FLAG_SWITCH)
        printf(" -x -a '%s'", values);
    printf(" -d '%s'\n", help);
}

void describe_fish_completion(void)
{
    printf("complete -c outbox -f\n");
    for (const struct command *const *command = commands; *command; command++) {
        g_autoptr(GPtrArray) flags = flags_of(*command);
        g_autofree char *summary = brief((*command)->summary);

        printf("complete -c outbox -n __fish_use_subcommand -a %s -d '%s'\n", (*command)->name, summary);
        for (unsigned i = 0; i < flags->len; i++)
            print_fish_flag(*command, flags->pdata[i]);
    }
}
