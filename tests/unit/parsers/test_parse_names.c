/* Names of tables, settings and topics. */
#include "base/spelling.h"
#include "property.h"
#include "relay/route.h"
#include "relay/topic.h"
#include "store/table/table.h"

/* Reads a quoted token by PostgreSQL's rules. After `prefix`, `escape` and `digits` hex digits are a byte. */
static const char *unquoted(const char *sql, const char *prefix, char quote, const char *escape,
                            size_t digits)
{
    bool has_escapes = g_str_has_prefix(sql, prefix);
    char *text = keep(g_malloc0(strlen(sql)));
    const char *at = sql + (has_escapes ? strlen(prefix) : 0);

    assert_null(strpbrk(sql, "${}\r\n"));
    assert_int_equal(*at++, quote);
    for (char *out = text; *at != quote; out++) {
        assert_true(*at);
        if (*at != '\\') {
            *out = *at++;
            continue;
        }
        assert_true(has_escapes && g_str_has_prefix(at, escape));
        at += strlen(escape);
        *out = (char)g_ascii_strtoll(keep(g_strndup(at, digits)), NULL, 16);
        at += digits;
    }
    assert_string_equal(at + 1, "");
    return text;
}

static void text_in_sql_stays_one_token(void)
{
    const char *text = input(awkward_text(6));

    assert_string_equal(unquoted(keep(sql_identifier(text)), "U&", '"', "\\", 4), text);
    assert_string_equal(unquoted(keep(sql_literal(text)), "E", '\'', "\\x", 2), text);
}

static const char *quoted_name(const struct table *table)
{
    return FORMAT("%s.%s", keep(sql_quoted(table->schema)), keep(sql_quoted(table->name)));
}

static void a_table_name_reads_back_if_it_fits(void)
{
    bool is_bare = below(2);
    const char *schema = awkward_text(30);
    const char *name = is_bare ? some_of(WORDS("a", "Z", "_", "É", "7"), 1, 64) : awkward_text(30);
    const char *text = FORMAT(below(2) ? "%s.%s" : " %s . %s ", keep(sql_quoted(schema)),
                              is_bare ? name : keep(sql_quoted(name)));
    struct error err = {0};
    g_autoptr(owned_table) table = table_describe(NULL, "table", input(text), &err);

    assert_int_equal(table != NULL, strlen(schema) <= 63 && strlen(name) <= 63);
    if (table) {
        assert_string_equal(table->schema, schema);
        assert_string_equal(table->name, is_bare ? keep(g_ascii_strdown(name, -1)) : name);
    }
}

static void a_damaged_table_name_is_refused_or_reads_back(void)
{
    const char *text = input(mutated(ONE_OF("outbox", "Shop.Outbox", "\"a.b\".\"c\"\"d\"", "\"\"", "a.")));
    struct error err = {0};
    g_autoptr(owned_table) table = table_describe(NULL, "table", text, &err);

    assert_int_equal(err.kind, table ? ERROR_NONE : ERROR_USAGE);
    if (!table)
        return;
    assert_true(*table->schema && *table->name && g_utf8_validate(table->shown, -1, NULL));
    g_autoptr(owned_table) again = table_describe(NULL, "table", quoted_name(table), &err);
    assert_string_equal(again ? quoted_name(again) : "", quoted_name(table));
}

static void one_slip_leads_back_to_the_name(void)
{
    const char *name = input(some_of(WORDS("a", "b", "c", "d"), 4, 12));
    int at = (int)below((int64_t)strlen(name) - 1);
    const char *slips[] = {
        FORMAT("%.*sx%s", at, name, name + at),
        FORMAT("%.*sx%s", at, name, name + at + 1),
        FORMAT("%.*s%s", at, name, name + at + 1),
        FORMAT("%.*s%c%c%s", at, name, name[at + 1], name[at], name + at + 2),
    };
    const char *slip = slips[below(G_N_ELEMENTS(slips))];
    struct spelling spelling = {.typed = input(FORMAT("%s_", keep(g_ascii_strup(slip, -1))))};

    spelling_consider(&spelling, some_of(WORDS("m", "n"), 3, 100));
    assert_false(spelling_is_close(&spelling));
    spelling_consider(&spelling, name);
    spelling_consider(&spelling, FORMAT("%smnm", name));
    assert_ptr_equal(spelling.nearest, name);
    assert_int_equal(spelling.slips, strcmp(slip, name) != 0);
    assert_true(spelling_is_close(&spelling));
}

static void names_are_legal_as_their_grammars_say(void)
{
    const char *name = some_of(WORDS("a", "Z", "9", ".", ".", "_", "-"), 0, below(2) ? 2 : 260);

    name = input(below(2) ? name : mutated(name));
    assert_int_equal(topic_is_legal(name),
                     matches("^(?!\\.\\.?$)[-.\\w]{1,249}$", name) && g_str_is_ascii(name));
    assert_string_equal(spelling_quotable(name), matches("^[-._a-zA-Z0-9]{0,80}$", name) ? name : "...");
}

/* GLib's globs are the oracle. */
static void the_first_route_that_matches_names_the_topic(void)
{
    struct route routes[4] = {[3] = {.event_type = "*"}};
    struct settings settings = {.routes = routes, .route_count = 4, .kafka.default_topic = "x.{event_type}"};
    struct event event = {.event_type =
                              (char *)input(some_of(WORDS("a", "b", ".", "/", "{event_type}"), 0, 3))};
    g_autoptr(event_router) router = router_new(&settings);
    const struct route *first = routes;

    for (int i = 0; i < 3; i++)
        routes[i].event_type = (char *)input(some_of(WORDS("a", "B", ".", "*", "?"), 1, 3));
    while (!g_pattern_match_simple(first->event_type, event.event_type))
        first++;
    const struct target *target = target_at(router_route(router, &event), 0);

    assert_ptr_equal(target->route, first);
    assert_string_equal(target->destination, FORMAT("x.%s", event.event_type));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(text_in_sql_stays_one_token, 1000),
        PROPERTY(a_table_name_reads_back_if_it_fits, 500),
        PROPERTY(a_damaged_table_name_is_refused_or_reads_back, 1000),
        PROPERTY(one_slip_leads_back_to_the_name, 500),
        PROPERTY(names_are_legal_as_their_grammars_say, 500),
        PROPERTY(the_first_route_that_matches_names_the_topic, 1000),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
