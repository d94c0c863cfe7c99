/* Database URLs, with libpq's parser as the oracle. Nothing here connects. */
#include "pg/url.h"
#include "property.h"

#include <libpq-fe.h>

#define SECRET "hunter2"

/* Any part of it that shows can be told by SECRET. */
static const char *password(void)
{
    return some_of(WORDS(SECRET, SECRET, SECRET, "5432", "@", "@", "/", "?", "&", "=", ":", ",", "#", "%",
                         "%2F", " ", ";", "[", "]", "'"),
                   1, 6);
}

/* What libpq reads from `url`, as "name=value;" for each parameter but the password. */
static const char *shown_by_libpq(const char *url)
{
    PQconninfoOption *parsed = PQconninfoParse(url, NULL);
    const char *shown = "";

    for (const PQconninfoOption *option = parsed; option && option->keyword; option++)
        if (option->val && strcmp(option->keyword, "password") != 0)
            shown = FORMAT("%s%s=%s;", shown, option->keyword, option->val);
    PQconninfoFree(parsed);
    return shown;
}

static void an_unescaped_password_is_never_shown(void)
{
    const char *scheme = ONE_OF("postgresql", "postgres", "jdbc:postgresql", "postgresql+asyncpg");
    const char *rest = ONE_OF("", ":5432/shop", "/shop?sslmode=require", "/shop?schema=app");
    const char *url = below(4) ? FORMAT("%s://app:%s@db%s", scheme, password(), rest)
                               : FORMAT("%s://db/shop?password=%s", scheme, password());
    struct error err = {0};

    /* libpq's own errors quote the host, the user and the database. */
    if (url_check(input(url), &err))
        assert_null(strstr(input(shown_by_libpq(url)), SECRET));
    else
        assert_null(strstr(input(keep(error_text(&err))), SECRET));
}

static void advice_leads_to_the_same_database(void)
{
    const char *escaped = keep(g_uri_escape_string(password(), NULL, FALSE));
    const char *place = ONE_OF("db/shop", "db:6432/shop", "[::1]:5432/shop", "a:1,b:2/shop", "/shop", "db");
    const char *mode = ONE_OF("disable", "require", "verify-full");
    const char *plain = FORMAT("postgresql://app:%s@%s?sslmode=%s", escaped, place, mode);
    const char *foreign = FORMAT("%s%s&schema=app", ONE_OF("", "jdbc:", "r2dbc:"), plain);
    struct url_advice advice = {0};
    struct error err = {0};

    assert_true(url_check(input(plain), &err));
    assert_false(url_check(input(foreign), &err));
    assert_true(url_advise(foreign, &advice));
    assert_string_equal(keep(advice.hint), err.hint);
    assert_string_equal(shown_by_libpq(keep(advice.url)), shown_by_libpq(plain));
    assert_null(strstr(err.hint, SECRET));
}

static void a_damaged_url_passes_only_if_libpq_reads_it(void)
{
    const char *url =
        input(mutated(ONE_OF("postgresql://app:pw@db:5432/shop?ssl=true", "host=db password='a b'",
                             "\"jdbc:postgresql://db/shop?user=a&currentSchema=b,c\"")));
    struct error err = {0};

    if (!url_check(url, &err)) {
        assert_true(err.kind == ERROR_USAGE && *err.hint);
    } else if (strchr(url, '=')) {
        PQconninfoOption *parsed = PQconninfoParse(url, NULL);

        assert_non_null(parsed);
        PQconninfoFree(parsed);
    }
}

static void a_password_does_not_pass_for_a_socket_directory(void)
{
    struct error err = {0};

    assert_false(url_check("postgres://app:a@%2F" SECRET "@db/shop", &err));
    assert_non_null(strstr(err.hint, "%40"));
    assert_true(url_check("postgres://app:a@%2Frun%2Fpg%4016/shop", &err));
    assert_true(url_check("postgres://app:a@/shop?host=/run/pg@16", &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(an_unescaped_password_is_never_shown, 400),
        PROPERTY(advice_leads_to_the_same_database, 50),
        PROPERTY(a_damaged_url_passes_only_if_libpq_reads_it, 300),
        PROPERTY(a_password_does_not_pass_for_a_socket_directory, 1),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
