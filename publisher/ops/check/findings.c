#include "ops/check/findings.h"

#include "ops/members.h"
#include "store/check/conditions.h"

static const char *const result_names[] = {"ok", "skipped", "warning", "problem"};

void check_add(json_t *findings, const char *subject, enum check_result result, const char *hint,
               const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_utf8_make_valid(text, -1);
    g_autofree char *remedy = hint ? g_utf8_make_valid(hint, -1) : NULL;

    json_array_append_new(findings, json_pack("{ss ss ss ss?}", "subject", subject, "result",
                                              result_names[result], "message", message, "hint", remedy));
}

void check_add_error(json_t *findings, const char *subject, enum check_result result, const struct error *err)
{
    check_add(findings, subject, result, *err->hint ? err->hint : "the server's own log may say more", "%s",
              err->message);
}

bool check_has_problem(const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (member_is(json_array_get(findings, i), "result", result_names[CHECK_PROBLEM]))
            return true;
    return false;
}

void check_add_conditions(json_t *findings, const GArray *found)
{
    for (guint i = 0; i < found->len; i++) {
        const struct finding *finding = &g_array_index(found, struct finding, i);

        check_add_error(findings, finding->subject,
                        finding->level == LEVEL_WARNING ? CHECK_WARNING : CHECK_PROBLEM, &finding->what);
    }
}
