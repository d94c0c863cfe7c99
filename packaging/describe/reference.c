#include "describe.h"

#include "config/properties.h"

#include <stdio.h>
#include <string.h>

char *describe_default(const struct option *option)
{
    const char *quote = option->type == OPTION_NUMBER || option->type == OPTION_SWITCH ? "" : "\"";

    if (!option->fallback)
        return g_strdup(option->fallback_note ? option->fallback_note : "");
    return g_strconcat(quote, option->fallback, quote, option->fallback_note ? "; " : NULL,
                       option->fallback_note, NULL);
}

char *describe_refusal(const char *allowed, const char *refused)
{
    if (refused)
        return g_strdup(refused);
    return allowed ? g_strconcat("any but ", allowed, NULL) : g_strdup("any");
}

void describe_reference(void)
{
    g_autofree char *group = NULL;

    printf("## Reference\n\n<!-- Made from publisher/config/option_table.c by "
           "`cmake --build build --target reference`. -->\n");
    for (const struct option *option = options; option->path; option++) {
        g_autofree char *allowed = option_allowed_values(option);
        g_autofree char *fallback = describe_default(option);

        if (!group || !option_is_in(option, group)) {
            g_free(group);
            group = g_strndup(option->path, strcspn(option->path, "."));
            printf("\n### %s\n\n| Setting | Meaning | Values | Default |\n|---|---|---|---|\n", group);
        }
        printf("| `%s` | %s | %s | %s |\n", option->path + strlen(group) + 1, option->help, allowed,
               fallback);
    }
    printf("\n### Refused Kafka properties\n\n| Property | Refused values | Reason |\n|---|---|---|\n");
    for (const struct reserved_property *property = reserved_properties; property->names; property++) {
        g_autofree char *values = describe_refusal(property->allowed, property->refused);

        printf("| `%s` | %s | %s |\n", property->names, values, property->reason);
    }
}
