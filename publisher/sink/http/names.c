/* Which headers a route may add to a request. */
#include "sink/http/http.h"

/* They frame the request, or identify and sign what it carries. */
#define OWN_HEADERS                                                                                      \
    "content-length|transfer-encoding|connection|keep-alive|proxy-connection|upgrade|te|trailer|expect|" \
    "idempotency-key|webhook-id|webhook-timestamp|webhook-signature|id|event_type|created_at"

/* They say who sends the request, where it goes, and how to read it. */
#define OPERATORS_HEADERS "host|authorization|proxy-authorization|user-agent|content-type|content-encoding"

/* A token of RFC 9110, but without "*", which would be taken for a glob. */
#define NAME "[-!#$%&'+.^_`|~0-9a-z]+"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

bool http_may_fix_header(const char *pair)
{
    return matches("^(?!(" OWN_HEADERS ")=)" NAME "=[^\\x00-\\x1f\\x7f]*$", pair);
}

bool http_may_pass_header(const char *name)
{
    return matches("^(?!(" OWN_HEADERS "|" OPERATORS_HEADERS ")$)" NAME "$", name);
}
