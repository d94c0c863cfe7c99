#include "cli/frame.h"

#include "base/log.h"
#include "base/log_output.h"
#include "base/spelling.h"
#include "cli/each.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "cli/output.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

const struct command *const commands[] = {
#define COMMAND(name) &command_##name,
#include "cli/command_list.h"
#undef COMMAND
    NULL,
};

static const struct command *find_command(const char *name, struct error *err)
{
    struct spelling spelling = {.typed = name};

    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        spelling_consider(&spelling, (*command)->name);
    }
    error_set(err, ERROR_USAGE, "there is no command \"%s\"", spelling_quotable(name));
    if (spelling_is_close(&spelling))
        error_hint(err, "did you mean `outbox %s`?", spelling.nearest);
    else
        error_hint(err, "`outbox --help` lists the commands");
    return NULL;
}

static bool load_settings(struct invocation *invocation, struct error *err)
{
    struct config_sources sources = {
        .path = flag_text(invocation, "config"),
        .environment = (const char *const *)environ,
        .assignments = flag_texts(invocation, "set"),
        .wanted = flag_text(invocation, "outbox"),
    };

    if (!(invocation->config = invocation->whole = config_load(&sources, err)))
        return false;
    invocation->settings = config_settings(invocation->config);
    config_apply_to_log(invocation->config);
    return config_check(invocation->config, invocation->command->uses, err);
}

static bool invoke(struct invocation *invocation, struct error *err)
{
    const struct command *command = invocation->command;

    if (command->is_daemon)
        log_detach();
    if (flag_is_given(invocation, "help")) {
        help_print_command(command);
        return true;
    }
    if (!load_settings(invocation, err))
        return false;
    return (command->run_all ?: each_outbox)(invocation, err);
}

static bool run_command(const struct command *command, char **words, struct error *err)
{
    struct invocation invocation = {.command = command};
    bool success = flags_parse(&invocation, words, err) && invoke(&invocation, err);

    config_unref(invocation.config);
    flags_free(&invocation);
    return success;
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/* Moves the command's name to the front, past any -c, --set and --outbox. False if there is none. */
static bool bring_name_forward(char **words)
{
    char **at = words;

    while (*at) {
        if (is_either(*at, "-c", "--config") || is_either(*at, "--set", "--outbox"))
            at += at[1] ? 2 : 1;
        else if (g_str_has_prefix(*at, "--config=") || g_str_has_prefix(*at, "--set=") ||
                 g_str_has_prefix(*at, "--outbox="))
            at++;
        else
            break;
    }
    char *name = *at;
    for (; name && at > words; at--) {
        at[0] = at[-1];
        at[-1] = name;
    }
    return name != NULL;
}

static bool dispatch(char **words, struct error *err)
{
    if (!bring_name_forward(words)) {
        error_set(err, ERROR_USAGE, "no command is given");
        return error_hint(err, "`outbox --help` lists the commands");
    }
    if (is_either(words[0], "--version", "-V")) {
        printf("outbox %s\n", OUTBOX_VERSION);
        return true;
    }
    bool wants_help = is_either(words[0], "--help", "-h") || strcmp(words[0], "help") == 0;
    if (wants_help && (!words[1] || words[1][0] == '-')) {
        help_print_overview();
        return true;
    }
    const struct command *command = find_command(words[wants_help ? 1 : 0], err);
    if (command && wants_help)
        help_print_command(command);
    return command && (wants_help || run_command(command, words + 1, err));
}

int frame_run(char **words)
{
    struct error err = {0};
    bool success = dispatch(words, &err);

    if ((fflush(stdout) != 0 || ferror(stdout)) && success)
        success = error_set(&err, ERROR_FAILED, "could not write all of the output");
    if (!success)
        output_error(&err);
    log_output_flush();
    if (success)
        return 0;
    return err.kind == ERROR_USAGE ? 2 : 1;
}
