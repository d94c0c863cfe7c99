#include "sink/kafka/token.h"

#include "base/secret.h"

#include <jansson.h>
#include <string.h>

enum {
    MIN_RENEW_MS = 200,
    FILE_RENEW_MS = 1000,
    MAX_LIFE_MS = 24 * 3600000,

    /* For a token that does not say when it expires, such as Amazon MSK's. */
    UNKNOWN_LIFE_MS = 15 * 60000,
    UNKNOWN_RENEW_MS = 60000,
};

/* The claims of a JSON Web Token, which are not verified here; else NULL. */
static json_t *claims_of(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 0);
    gsize size = 0;

    if (g_strv_length(parts) != 3)
        return NULL;
    g_strdelimit(g_strdelimit(parts[1], "-", '+'), "_", '/');
    g_autofree char *padded = g_strdup_printf("%s%.*s", parts[1], (int)(-strlen(parts[1]) % 4), "===");
    g_autofree guchar *claims = g_base64_decode(padded, &size);

    return json_loadb((const char *)claims, size, 0, NULL);
}

/* `output` is the token, or a token endpoint's answer in JSON. A short word, such as jq's "null", is none. */
static bool parse(const char *what, const char *output, struct token *token, struct error *err)
{
    json_auto_t *answer = json_loads(output, 0, NULL);
    const char *text = answer ? json_string_value(json_object_get(answer, "access_token")) : output;

    if (!text || !g_regex_match_simple("^[-A-Za-z0-9._~+/]{16,}=*\\z", text, G_REGEX_RAW, 0)) {
        error_set(err, ERROR_UNAVAILABLE, "%s gave something that is not a token", what);
        return error_hint(err, "it must give the token alone, or JSON with \"access_token\"");
    }
    json_auto_t *claims = claims_of(text);
    const json_t *expiry = json_object_get(claims, "exp");
    const json_t *life = json_object_get(answer, "expires_in");
    int64_t now_ms = g_get_real_time() / 1000;
    double left_ms = json_is_number(expiry) ? json_number_value(expiry) * 1000 - (double)now_ms
                     : json_is_number(life) ? json_number_value(life) * 1000
                                            : UNKNOWN_LIFE_MS;

    if (left_ms <= 0) {
        error_set(err, ERROR_UNAVAILABLE, "%s gave a token that has expired", what);
        return error_hint(err, "see to what renews it, and check this machine's clock");
    }
    int64_t life_ms = (int64_t)MIN(left_ms, MAX_LIFE_MS);
    bool is_known = json_is_number(expiry) || json_is_number(life);

    *token = (struct token){g_strdup(text), now_ms + life_ms,
                            is_known ? MAX(life_ms / 2, MIN_RENEW_MS) : UNKNOWN_RENEW_MS};
    return true;
}

bool token_get(char *const *command, const char *file, const atomic_bool *is_cancelled, struct token *token,
               struct error *err)
{
    const char *what = command ? "kafka.token_command" : "kafka.token_file";
    g_autofree char *output =
        command ? secret_run_command(what, command, is_cancelled, err) : secret_read_file(what, file, err);

    if (!output || !parse(what, g_strstrip(output), token, err))
        return false;
    if (!command)
        token->renew_ms = MIN(token->renew_ms, FILE_RENEW_MS);
    return true;
}
