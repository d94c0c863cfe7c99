/* Made-up routes, and made-up events for them. */
#include "config/reach.h"
#include "ops/check/demand.h"
#include "property.h"
#include "relay/topic.h"

#include <jansson.h>

enum {
    ROUTES = 5,
    EVENTS = 40, /* for one router, so that it is seen to keep nothing of the last */
};

static struct route routes[ROUTES + 1];
static char *pairs[ROUTES][3];
static const struct settings settings = {
    .routes = routes, .route_count = ROUTES + 1, .kafka.default_topic = "rest"};

static void make_routes(const char *const *glob_pieces)
{
    for (int i = 0; i < ROUTES; i++) {
        int64_t kind = below(5);

        pairs[i][0] = FORMAT("x=%s", some_of(glob_pieces, 1, 2));
        pairs[i][1] = below(2) ? FORMAT("%s=%s", ONE_OF("x", "y"), some_of(glob_pieces, 1, 2)) : NULL;
        routes[i] = (struct route){.event_type = (char *)some_of(glob_pieces, 1, 2),
                                   .match_headers = below(3) ? NULL : pairs[i],
                                   .drops = kind == 0,
                                   .continues = kind > 2,
                                   .topic = kind ? (char *)ONE_OF("p", "q", "r.{event_type}") : NULL};
        input(FORMAT("%s [%s] %s%s", routes[i].event_type,
                     routes[i].match_headers ? keep(g_strjoinv(" ", pairs[i])) : "",
                     routes[i].topic ?: "drop", routes[i].continues ? " continue" : ""));
    }
    routes[ROUTES] = (struct route){.event_type = "*"};
}

struct sample {
    struct event event;
    const char *x, *y; /* its headers, or NULL */
};

static struct sample make_sample(void)
{
    struct sample sample = {.event.event_type = some_of(WORDS("a", "b"), 1, 3),
                            .x = below(4) ? some_of(WORDS("a", "b"), 0, 2) : NULL,
                            .y = below(4) ? some_of(WORDS("a", "b"), 0, 2) : NULL};
    json_auto_t *headers = json_pack("{ss* ss*}", "x", sample.x, "y", sample.y);

    sample.event.headers = keep(json_dumps(headers, 0));
    input(FORMAT("%s %s", sample.event.event_type, sample.event.headers));
    return sample;
}

/* GLib's globs are the oracle. */
static bool route_matches(const struct route *route, const struct sample *sample)
{
    for (char **pair = route->match_headers; pair && *pair; pair++) {
        const char *value = **pair == 'x' ? sample->x : sample->y;

        if (!value || !g_pattern_match_simple(*pair + 2, value))
            return false;
    }
    return g_pattern_match_simple(route->event_type, sample->event.event_type);
}

static const char *expected_destinations(const struct sample *sample)
{
    const char *names = " ";

    for (const struct route *route = routes; route < routes + ROUTES; route++) {
        if (!route_matches(route, sample))
            continue;
        if (route->drops)
            return names[1] ? names : " " ROUTE_DROPPED " ";
        const char *topic = *route->topic == 'r' ? FORMAT("r.%s", sample->event.event_type) : route->topic;

        if (!strstr(names, FORMAT(" %s ", topic)))
            names = FORMAT("%s%s ", names, topic);
        if (!route->continues)
            break;
    }
    return names[1] ? names : " rest ";
}

static const char *destinations_of(const GArray *targets)
{
    const char *names = " ";

    for (guint i = 0; i < targets->len; i++)
        names = FORMAT("%s%s ", names, target_at(targets, i)->destination);
    return names;
}

static void an_event_goes_where_the_manual_says_and_is_explained_so(void)
{
    make_routes(WORDS("a", "b", "*", "?"));
    g_autoptr(event_router) router = router_new(&settings);

    for (int i = 0; i < EVENTS; i++) {
        struct sample sample = make_sample();
        struct step steps[ROUTES + 1];
        const char *expected = expected_destinations(&sample);
        guint taken = 0;

        assert_string_equal(destinations_of(router_route(router, &sample.event)), expected);
        const GArray *targets = router_explain(router, &sample.event, steps);

        assert_string_equal(destinations_of(targets), expected);
        for (int j = 0; j <= ROUTES; j++) {
            if (steps[j].outcome == OUTCOME_TAKEN)
                assert_ptr_equal(target_at(targets, taken++)->route, &routes[j]);
            if (steps[j].outcome != OUTCOME_NOT_REACHED)
                assert_int_equal(steps[j].outcome >= OUTCOME_TAKEN, route_matches(&routes[j], &sample));
        }
        assert_int_equal(taken, targets->len);
    }
}

static void no_event_takes_a_route_that_is_called_unreachable(void)
{
    make_routes(WORDS("a", "b", "*", "*", "?", "[ab]", "[!a]", "\\a", "[*]"));
    g_autoptr(event_router) router = router_new(&settings);

    for (int i = 0; i < EVENTS; i++) {
        struct sample sample = make_sample();
        struct step steps[ROUTES + 1];

        router_explain(router, &sample.event, steps);
        for (int j = 0; j <= ROUTES; j++)
            if (steps[j].outcome >= OUTCOME_TAKEN)
                assert_false(reach_hidden_by(&settings, &routes[j]) || reach_contradiction(&routes[j]));
    }
}

static void a_row_demands_only_topics_that_it_reaches_with_any_headers(void)
{
    make_routes(WORDS("a", "b", "*", "*", "?"));
    struct demand demand = demand_new(&settings);

    for (int i = 0; i < EVENTS; i++) {
        struct sample sample = make_sample();
        const char *expected = expected_destinations(&sample);
        size_t length = 1;

        g_tree_remove_all(demand.topics);
        demand.lacks_headers = false;
        demand_for_row(sample.event.event_type, NULL, &demand);
        for (GTreeNode *node = g_tree_node_first(demand.topics); node; node = g_tree_node_next(node)) {
            assert_non_null(strstr(expected, FORMAT(" %s ", (const char *)g_tree_node_key(node))));
            length += strlen(g_tree_node_key(node)) + 1;
        }
        assert_true(length == strlen(expected) || demand.lacks_headers || strstr(expected, ROUTE_DROPPED));
    }
    demand_clear(&demand);
}

static void a_header_never_reaches_a_topic_outside_the_pattern(void)
{
    const char *before = ONE_OF("", "orders.", ".");
    const char *after = ONE_OF("", ".v1");
    const char *value = below(2) ? awkward_text(3)
                                 : some_of(WORDS("a", "Z9", ".", "-", "_", "/", "{event_type}", "{header.h}",
                                                 "}", ROUTE_DROPPED, "\x01", keep(g_strnfill(240, 'x'))),
                                           0, 3);
    /* \x01 stands for a zero byte. */
    json_auto_t *headers =
        json_pack("{ss%}", "h", g_strdelimit(FORMAT("%s", value), "\x01", 0), strlen(value));
    struct event event = {.event_type = "t", .topic = "own", .headers = input(keep(json_dumps(headers, 0)))};
    struct route only[] = {{.event_type = "*", .topic = FORMAT("%s{header.h}%s", before, after)},
                           {.event_type = "*"}};
    const struct settings with_pattern = {.routes = only, .route_count = 2};
    g_autoptr(event_router) router = router_new(&with_pattern);
    const char *whole = FORMAT("%s%s%s", before, value, after);
    bool is_fit = *value && topic_is_legal(whole);
    struct error err;

    only->dead_letter_topic = only->topic;
    const GArray *targets = router_route(router, &event);

    assert_int_equal(targets->len, 1);
    assert_int_equal(route_check_target(&with_pattern, target_at(targets, 0), &err), is_fit);
    if (is_fit)
        assert_string_equal(target_at(targets, 0)->destination, whole);
    else
        assert_false(topic_is_legal(target_at(targets, 0)->destination));
    assert_int_equal(g_strcmp0(router_dead_letter_topic(router, only, &event, &err), is_fit ? whole : NULL),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(an_event_goes_where_the_manual_says_and_is_explained_so, 300),
        PROPERTY(no_event_takes_a_route_that_is_called_unreachable, 1000),
        PROPERTY(a_row_demands_only_topics_that_it_reaches_with_any_headers, 300),
        PROPERTY(a_header_never_reaches_a_topic_outside_the_pattern, 3000),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
