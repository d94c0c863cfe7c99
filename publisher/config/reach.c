#include "config/reach.h"

#include "relay/route.h"

#include <fnmatch.h>
#include <string.h>

/* Whether `wide` is known to match all that `narrow` does. Where it has only stars and plain characters, it
 * can be matched against the other's own text, as nothing but a star then matches a "*" or "?" there. */
static bool covers(const char *wide, const char *narrow)
{
    int plain = (int)strcspn(narrow, "[\\");
    g_autofree char *widened = narrow[plain] ? g_strdup_printf("%.*s*", plain, narrow) : NULL;
    bool can_tell = route_glob_is_plain(narrow) || !strpbrk(wide, "?[\\");

    return strcmp(wide, narrow) == 0 || (can_tell && fnmatch(wide, widened ?: narrow, 0) == 0);
}

/* The glob of the pair "name=glob", if `other` has the same name; else NULL. */
static const char *glob_if_same_name(const char *pair, const char *other)
{
    size_t length = strcspn(pair, "=") + 1;

    return strncmp(pair, other, length) == 0 ? pair + length : NULL;
}

static bool follows_from(const char *pair, const struct route *route)
{
    for (char **known = route->match_headers; known && *known; known++) {
        const char *glob = glob_if_same_name(pair, *known);

        if (glob && covers(glob, strchr(*known, '=') + 1))
            return true;
    }
    return false;
}

static bool matches_all_of(const struct route *wide, const struct route *narrow)
{
    for (char **pair = wide->match_headers; pair && *pair; pair++)
        if (!follows_from(*pair, narrow))
            return false;
    return wide->event_type && narrow->event_type && covers(wide->event_type, narrow->event_type);
}

const struct route *reach_hidden_by(const struct settings *settings, const struct route *route)
{
    bool is_default = route == route_default(settings);

    for (const struct route *earlier = settings->routes; earlier < route; earlier++)
        if ((is_default || !earlier->continues) && matches_all_of(earlier, route))
            return earlier;
    return NULL;
}

const char *reach_contradiction(const struct route *route)
{
    for (char **pair = route->match_headers; pair && *pair; pair++)
        for (char **other = route->match_headers; *other; other++) {
            const char *value = glob_if_same_name(*other, *pair);

            if (value && route_glob_is_plain(value) && fnmatch(strchr(*pair, '=') + 1, value, 0) != 0)
                return *pair;
        }
    return NULL;
}
