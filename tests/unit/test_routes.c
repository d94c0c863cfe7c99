/* Where an event goes: continue, drop, headers and placeholders. */
#include "config/reach.h"
#include "relay/route.h"
#include "relay/topic.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define PAIRS(...) ((char *[]){__VA_ARGS__, NULL})
#define ERP .name = "erp", .url = "http://127.0.0.1/"
#define USE_ROUTES(...)                                         \
    struct route routes[] = {__VA_ARGS__, {.event_type = "*"}}; \
    settings.routes = routes;                                   \
    settings.route_count = G_N_ELEMENTS(routes);                \
    (void)state

static struct settings settings = {
    .name = "tenants/acme", .database.schema = "acme", .kafka.default_topic = "rest"};

/* `expected` has the destinations, with a "!" after each that the event cannot go to. */
static void assert_goes(const char *event_type, const char *headers, const char *expected)
{
    g_autoptr(event_router) router = router_new(&settings);
    g_autoptr(GString) names = g_string_new(NULL);
    const GArray *targets =
        router_route(router, &(struct event){.event_type = event_type, .headers = headers});
    struct error err;

    for (guint i = 0; i < targets->len; i++)
        g_string_append_printf(names, "%s%s%s", i ? " " : "", target_at(targets, i)->destination,
                               route_check_target(&settings, target_at(targets, i), &err) ? "" : "!");
    assert_string_equal(names->str, expected);
}

static void later_routes_apply_until_one_does_not_continue(void **state)
{
    USE_ROUTES({.event_type = "order.*", .topic = "audit", .continues = true},
               {.event_type = "*.paid", ERP, .continues = true},
               {.event_type = "*.paid", .topic = "audit", .continues = true},
               {.event_type = "*.paid", .topic = "money"}, {.event_type = "*.paid", .topic = "never"});

    assert_goes("order.paid", NULL, "audit erp money");
    assert_goes("bill.paid", NULL, "erp audit money");
    assert_goes("order.sent", NULL, "audit");
    assert_goes("other", NULL, "rest");
}

static void a_drop_ends_the_routes_and_takes_nothing_back(void **state)
{
    USE_ROUTES({.event_type = "*.error", .topic = "audit", .continues = true},
               {.event_type = "debug.*", .drops = true}, {.event_type = "*", .topic = "all"});

    assert_goes("debug.note", NULL, ROUTE_DROPPED);
    assert_goes("debug.error", NULL, "audit");
    assert_goes("order.error", NULL, "audit all");
}

static void all_headers_must_be_there_and_match(void **state)
{
    USE_ROUTES({.event_type = "*", .match_headers = PAIRS("region=eu-*", "n=1?"), .topic = "both"},
               {.event_type = "*", .match_headers = PAIRS("query=a=b"), .topic = "equals"},
               {.event_type = "*", .match_headers = PAIRS("any=*"), .topic = "any"});

    assert_goes("t", "{\"region\": \"eu-1\", \"n\": 12}", "both");
    assert_goes("t", "[{\"key\": \"n\", \"value\": \"12\"}, {\"key\": \"region\", \"value\": \"eu-\"}]",
                "both");
    assert_goes("t", "{\"region\": \"eu-1\"}", "rest");
    assert_goes("t", "{\"Region\": \"eu-1\", \"n\": 12}", "rest");
    assert_goes("t", "{\"region\": \"eu-1\", \"n\": \"12\\u00003\"}", "rest");
    assert_goes("t", "{\"query\": \"a=b\"}", "equals");
    assert_goes("t", "{\"any\": \"\"}", "any");
    assert_goes("t", "{\"any\": null}", "rest");
    assert_goes("t", NULL, "rest");
}

static void headers_that_cannot_be_read_fail_the_event_where_they_are_needed(void **state)
{
    USE_ROUTES({.event_type = "a*", .topic = "audit", .continues = true},
               {.event_type = "ab", .match_headers = PAIRS("x=1"), .topic = "audit"},
               {.event_type = "*d", .match_headers = PAIRS("x=1"), .drops = true},
               {.event_type = "*", .topic = "all"});

    assert_goes("a", "7", "audit all");
    assert_goes("ab", "7", "audit!");
    assert_goes("d", "7", ROUTE_DROPPED "!");
    assert_goes("ad", "7", "audit " ROUTE_DROPPED "!");
}

static void placeholders_are_filled_or_the_event_fails(void **state)
{
    USE_ROUTES({.event_type = "own", .topic = "{outbox}_{schema}_{event_type}"},
               {.event_type = "*", .topic = "{header.a}.{header.b c}"});

    assert_goes("own", NULL, "tenants.acme_acme_own");
    assert_goes("t", "{\"a\": \"x\", \"b c\": 7}", "x.7");
    assert_goes("t", "{\"a\": \"x\"}", "{header.a}.{header.b c}!");
    assert_goes("t", "{\"a\": \"\", \"b c\": 7}", "{header.a}.{header.b c}!");
    assert_goes("t", "{\"a\": \"{schema}\", \"b c\": 7}", "{header.a}.{header.b c}!");
}

static void no_name_passes_for_another_kind_of_destination(void **state)
{
    USE_ROUTES({.event_type = "http.*", ERP, .continues = true},
               {.event_type = "*.to", .topic = "{header.to}"}, {.event_type = "*", .topic = "{event_type}"});

    assert_goes("http.to", "{\"to\": \"crm\"}", "erp crm");
    assert_goes("http.to", "{\"to\": \"erp\"}", "erp!");
    assert_goes("kafka.to", "{\"to\": \"erp\"}", "erp!");
    assert_goes("kafka.to", "{\"to\": \"..\"}", "..!");
    assert_goes(ROUTE_DROPPED, NULL, ROUTE_DROPPED "!");
}

static void a_dead_letter_topic_is_made_from_its_own_event(void **state)
{
    USE_ROUTES({.event_type = "*", .topic = "{header.a}", .dead_letter_topic = "{event_type}.{header.a}"});
    g_autoptr(event_router) router = router_new(&settings);
    struct event event = {.event_type = "t", .headers = "{\"a\": \"first\"}"};
    struct error err;

    router_route(router, &event);
    event.headers = "{\"a\": \"second\"}";
    assert_string_equal(router_dead_letter_topic(router, routes, &event, &err), "t.second");
    event.event_type = "a b";
    assert_null(router_dead_letter_topic(router, routes, &event, &err));
    assert_non_null(strstr(err.message, "illegal topic name"));
    event.headers = NULL;
    assert_null(router_dead_letter_topic(router, routes, &event, &err));
    assert_non_null(strstr(err.message, "lacks the header \"a\""));
}

static void a_pattern_has_only_known_placeholders(void **state)
{
    const char *const illegal[] = {"{",         "a}",         "{type}",        "{header.}",
                                   "{header.a", "{{schema}}", "{header.a{b}}", "{schema} "};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(illegal); i++)
        assert_false(topic_pattern_is_legal(illegal[i]));
    assert_true(topic_pattern_is_legal("{outbox}.{schema}-{event_type}_{header.X-Tenant}"));
}

static void the_fingerprint_follows_continue_drop_and_headers(void **state)
{
    USE_ROUTES({.event_type = "a"});
    const struct route others[] = {routes[0],
                                   {.event_type = "a", .continues = true},
                                   {.event_type = "a", .drops = true},
                                   {.event_type = "a", .match_headers = PAIRS("x=1")},
                                   {.event_type = "a", .match_headers = PAIRS("x=1", "y=1")}};
    int64_t prints[G_N_ELEMENTS(others)];

    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        routes[0] = others[i];
        prints[i] = route_fingerprint(&settings);
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(prints[i], prints[j]);
    }
}

static void a_route_is_hidden_by_an_earlier_one_that_covers_it(void **state)
{
    USE_ROUTES({0}, {0});
    const struct {
        struct route earlier, later;
        bool is_hidden;
    } cases[] = {
        {{.event_type = "order.*"}, {.event_type = "order.paid"}, true},
        {{.event_type = "order.*"}, {.event_type = "order.*.eu"}, true},
        {{.event_type = "order.*"}, {.event_type = "order.[ab]?"}, true},
        {{.event_type = "v[12]"}, {.event_type = "v1"}, true},
        {{.event_type = "v[12]"}, {.event_type = "v[12]"}, true},
        {{.event_type = "order.paid"}, {.event_type = "order.*"}, false},
        {{.event_type = "v?"}, {.event_type = "v*"}, false},
        {{.event_type = "*", .continues = true}, {.event_type = "a"}, false},
        {{.event_type = "*"}, {.event_type = "a", .match_headers = PAIRS("r=eu")}, true},
        {{.event_type = "*", .match_headers = PAIRS("r=*")}, {.event_type = "a"}, false},
        {{.event_type = "*", .match_headers = PAIRS("r=e*")},
         {.event_type = "a", .match_headers = PAIRS("t=1", "r=eu")},
         true},
        {{.event_type = "*", .match_headers = PAIRS("r=e*")},
         {.event_type = "a", .match_headers = PAIRS("rr=eu")},
         false},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        routes[0] = cases[i].earlier;
        routes[1] = cases[i].later;
        if (reach_hidden_by(&settings, &routes[1]) != (cases[i].is_hidden ? routes : NULL))
            fail_msg("case %zu", i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_routes_apply_until_one_does_not_continue),
        cmocka_unit_test(a_drop_ends_the_routes_and_takes_nothing_back),
        cmocka_unit_test(all_headers_must_be_there_and_match),
        cmocka_unit_test(headers_that_cannot_be_read_fail_the_event_where_they_are_needed),
        cmocka_unit_test(placeholders_are_filled_or_the_event_fails),
        cmocka_unit_test(no_name_passes_for_another_kind_of_destination),
        cmocka_unit_test(a_dead_letter_topic_is_made_from_its_own_event),
        cmocka_unit_test(a_pattern_has_only_known_placeholders),
        cmocka_unit_test(the_fingerprint_follows_continue_drop_and_headers),
        cmocka_unit_test(a_route_is_hidden_by_an_earlier_one_that_covers_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
