#include "config/config.h"
#include "config/option.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define HTTP_ROUTE "event_type = \"a\"; name = \"erp\"; url = \"https://erp.example/hook\";"

static const char *const nothing[] = {NULL};
static struct config *config;
static struct error err;
static char *path;

static int set_up(void **state)
{
    (void)state;
    return close(g_file_open_tmp("outbox-XXXXXX.conf", &path, NULL));
}

static int tear_down(void **state)
{
    (void)state;
    g_clear_pointer(&config, config_unref);
    int status = g_unlink(path);
    g_free(path);
    return status;
}

static void attempt(const char *bytes, gssize length, const char *const *environment,
                    const char *const *assignments)
{
    assert_int_equal(truncate(path, 0), 0);
    assert_true(g_file_set_contents_full(path, bytes, length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    config_unref(config);
    err = (struct error){0};
    config = config_load(&(struct config_sources){path, environment, assignments, NULL}, &err);
}

static const struct settings *load(const char *text, const char *const *environment,
                                   const char *const *assignments)
{
    attempt(text, -1, environment, assignments);
    assert_string_equal(err.message, "");
    return config_settings(config);
}

static const struct settings *load_file(const char *text)
{
    return load(text, nothing, nothing);
}

static void assert_error(const char *message, const char *hint)
{
    assert_int_equal(err.kind, ERROR_USAGE);
    if (!strstr(err.message, message) || !strstr(err.hint, hint) || !*err.hint)
        fail_msg("wanted \"%s\" and \"%s\"; got \"%s\" and \"%s\"", message, hint, err.message, err.hint);
    assert_null(strstr(err.message, "hunter2"));
    assert_null(strstr(err.hint, "hunter2"));
}

static void assert_refused(const char *text, const char *message, const char *hint)
{
    attempt(text, -1, nothing, nothing);
    assert_null(config);
    assert_error(message, hint);
    assert_true(g_str_has_prefix(err.message, path));
}

static void assert_properties(const char *expected)
{
    g_autofree char *joined = g_strjoinv("|", config_settings(config)->kafka.properties);

    assert_string_equal(joined, expected);
}

static void two_variables_are_a_complete_configuration(void **state)
{
    (void)state;
    const struct settings *settings =
        load("", WORDS("OUTBOX_DATABASE_URL=dbname=shop", "OUTBOX_KAFKA_BROKERS=k:1"), nothing);

    assert_true(config_require(config, USES_EVERYTHING, &err));
    assert_string_equal(settings->database.url, "dbname=shop");
    assert_string_equal(settings->database.table, "outbox_messages");
    assert_int_equal(settings->publisher.lease_ms, 15000);
    assert_int_equal(settings->publisher.max_event_bytes, 1048576);
    assert_true(settings->publisher.enabled && settings->publisher.distributed);
    assert_int_equal(settings->retention.processed_ms, 604800000);
    assert_int_equal(settings->log.level, LOG_LEVEL_INFO);
    assert_null(settings->admin.listen);
    assert_in_range(strlen(settings->publisher.name), 3, 64);
    assert_int_equal(settings->route_count, 1);
    assert_string_equal(settings->routes[0].event_type, "*");
    assert_int_equal(settings->routes[0].max_attempts, 3);
}

static void a_later_source_wins_and_an_empty_value_gives_the_default(void **state)
{
    (void)state;
    const struct settings *settings =
        load("publisher = { workers = 3; batch_size = 3; lease = \"3s\"; }; admin = { listen = \":1\"; };",
             WORDS("OUTBOX_PUBLISHER_BATCH_SIZE=4", "OUTBOX_PUBLISHER_LEASE=4s", "OUTBOX_ADMIN_LISTEN="),
             WORDS("publisher.lease=9s", "publisher.lease=5s"));

    assert_int_equal(settings->publisher.workers, 3);
    assert_int_equal(settings->publisher.batch_size, 4);
    assert_int_equal(settings->publisher.lease_ms, 5000);
    assert_null(settings->admin.listen);
}

static void every_option_is_described_and_has_its_own_field(void **state)
{
    (void)state;
    for (const struct option *option = options; option->path; option++) {
        bool counts =
            option->type == OPTION_NUMBER || option->type == OPTION_DURATION || option->type == OPTION_SIZE;

        assert_true(g_str_has_suffix(option->help, "."));
        assert_true(!counts || (option->min && option->max));
        assert_ptr_equal(option_find(option->path), option);
        for (const struct option *earlier = options; earlier < option; earlier++)
            assert_true(earlier->offset != option->offset ||
                        option_is_in(earlier, ROUTES_GROUP) != option_is_in(option, ROUTES_GROUP));
    }
}

static void durations_and_sizes_need_a_unit(void **state)
{
    (void)state;
    const char *const bad[] = {"15", "s",       "-5s",  "1e1s", "0x10s",   "1,5s",
                               "1M", "2.0001s", "nans", "5s5",  "forever", "11m"};

    assert_int_equal(load_file("publisher = { lease = \"1.5 s\"; };")->publisher.lease_ms, 1500);
    assert_int_equal(load_file("publisher = { max_in_flight = \"4KB\"; };")->publisher.max_in_flight_bytes,
                     4096);
    assert_int_equal(load_file("retention = { processed = \"0s\"; };")->retention.processed_ms, 0);
    assert_int_equal(load_file("retention = { processed = \"forever\"; };")->retention.processed_ms,
                     DURATION_FOREVER);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autofree char *text = g_strdup_printf("\npublisher = { lease = \"%s\"; };", bad[i]);

        assert_refused(text, ":2: publisher.lease cannot be", "from \"1s\" to \"10m\"");
    }
    assert_refused("retention = { processed = \"99999999999999999999d\"; };", "cannot be", "forever");
}

static void a_mistake_is_refused_with_its_line_and_the_remedy(void **state)
{
    (void)state;
    const char *const cases[][3] = {
        {"publisher = {\n\n wokers = 2; };", ":3: there is no setting \"publisher.wokers\"",
         "\"publisher.workers\""},
        {"publisher = { BatchSize = 2; };", "no setting", "\"publisher.batch_size\""},
        {"publisher = { max_backoff = \"1s\"; };", "no setting", "\"retry.max_backoff\""},
        {"workers = 2;", ":1: there is no setting \"workers\"", "\"publisher.workers\""},
        {"\npubliser = {};", ":2: there is no group \"publiser\"", "\"publisher\""},
        {"publisher = 2;", "publisher is not a group", "{"},
        {"publisher = { workers = \"2\"; };", "wrong type", "from 1 to 64, without quotes"},
        {"publisher = { workers = 2.5; };", "wrong type", "a whole number"},
        {"publisher = { lease = 15; };", "wrong type", "in quotes"},
        {"publisher = { workers = 0; };", "cannot be \"0\"", "from 1 to 64"},
        {"publisher = { workers = 4294967298; };", "cannot be \"4294967298\"", "from 1 to 64"},
        {"publisher = { workers = 0x100000002; };", "cannot be \"4294967298\"", "from 1 to 64"},
        {"publisher = { delivery = \"once\"; };", "cannot be \"once\"",
         "\"at-least-once\" or \"exactly-once\""},
        {"kafka = { default_topic = \"{type}\"; };", "cannot be", "{event_type}"},
        {"\npublisher = { lease = ; };", ":2: syntax error", "quotes"},
        {"log = {};\nlog = {};", ":2: duplicate setting name", "each group once"},
        {"log = { level = \"info; };\nadmin = { token = \"x\"; };", ":1: a string does not end", "quote"},
        {"log = {};\n/* retry = {};", ":2: a comment is never closed", "*/"},
        {"@include \"other.conf\"", ":1: @include is not supported", "${NAME}"},
        {"publisher = { name = \"caf\xe9\"; };", "not UTF-8", "UTF-8"},
        {"admin = { token = \"hunter2${\"; };", "does not begin a ${NAME}", "$${"},
        {"alarm = { url = \"ftp://u:hunter2@h\"; };", "alarm.url has a value that is not allowed",
         "https://"},
        {"kafka = { brokers = \"u:hunter2@h:1\"; };", "kafka.brokers has a value", "host:port"},
        {"kafka = { properties = [\n\"sasl.password hunter2\" ]; };", ":2: an entry of kafka.properties",
         "name=value"},
        {"kafka = { properties = [ \"password: hunter2=\" ]; };", "no valid name", "name=value"},
        {"kafka = { properties = { a = 1; }; };", "wrong type", "an array"},
        {"retry = { backoff = \"2s\"; max_backoff = \"1s\"; };", "shorter than retry.backoff", "raise"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1], cases[i][2]);
}

static void a_mistake_outside_the_file_names_its_source(void **state)
{
    (void)state;
    attempt("", -1, WORDS("OUTBOX_PUBLISHER_ENABLED=maybe"), nothing);
    assert_error("OUTBOX_PUBLISHER_ENABLED: publisher.enabled cannot be", "true or false");
    attempt("", -1, nothing, WORDS("log.levl=debug"));
    assert_error("--set: there is no setting", "\"log.level\"");
    attempt("", -1, nothing, WORDS("database.url:postgresql://u:hunter2@h/d?sslmode=require"));
    assert_error("--set: there is no setting", "the group database has url, password_command, table");
    attempt("", -1, nothing, WORDS("admin.token hunter2"));
    assert_error("has no \"=\"", "--set");
    attempt("", -1, nothing, WORDS("routes.topic=a"));
    assert_error("only in the file", "${NAME}");
}

static void an_unknown_variable_only_warns(void **state)
{
    (void)state;
    load("admin = { token = \"${OUTBOX_MINE}\"; };",
         WORDS("OUTBOX_MINE=x", "OUTBOX_CONFIG=x", "OUTBOX_LOG_LEVL=x"), nothing);
    assert_string_equal(config_warnings(config)[0],
                        "OUTBOX_LOG_LEVL is not a setting, and is ignored; the nearest is OUTBOX_LOG_LEVEL");
    assert_null(config_warnings(config)[1]);
}

static void what_looks_like_syntax_stays_text_in_a_string_or_a_comment(void **state)
{
    (void)state;
    const struct settings *settings =
        load_file("# \" /* @include caf\xe9\n/* \" */ // \"\n"
                  "admin = { token = \"12345678901,) # /* \\\" @include \\\\\"; };");

    assert_string_equal(settings->admin.token, "12345678901,) # /* \" @include \\");
}

static void a_file_past_the_limit_or_with_a_zero_byte_is_refused(void **state)
{
    (void)state;
    g_autofree char *large = g_strnfill((1 << 20) + 1, '#');

    attempt(large, -1, nothing, nothing);
    assert_error("larger than 1MB", "-c");
    attempt(large, 1 << 20, nothing, nothing);
    assert_non_null(config);
    attempt("\n\0log = {};", 11, nothing, nothing);
    assert_error(":2: the file has a zero byte", "UTF-8");
}

static void variables_are_put_in_once_and_lose_their_line_end(void **state)
{
    (void)state;
    const struct settings *settings =
        load("admin = { token = \"a${A}$${A}$b\"; }; publisher = { workers = \"${N}\"; };",
             WORDS("A=${N}\"\r\n", "N=7\n"), nothing);

    assert_string_equal(settings->admin.token, "a${N}\"${A}$b");
    assert_int_equal(settings->publisher.workers, 7);
}

static void an_unset_variable_fails_only_the_commands_that_use_it(void **state)
{
    (void)state;
    const char *text =
        "database = { url = \"x\"; };\nkafka = { properties = [ \"sasl.password=${P}\" ]; };\n"
        "admin = { token = \"${T}\"; };\nroutes = ({ event_type = \"a\"; name = \"n\"; url = \"${U}\"; });";

    assert_non_null(load_file(text)->routes[0].url);
    assert_true(config_require(config, USES_DATABASE, &err));
    assert_false(config_require(config, USES_KAFKA, &err));
    assert_error(":2: kafka.properties needs the environment variable P", "set P");
    assert_false(config_require(config, USES_ADMIN, &err));
    assert_error(":3: admin.token", "set T");
    assert_false(config_require(config, USES_HTTP, &err));
    assert_error(":4: routes.url", "set U");

    load(text, WORDS("OUTBOX_KAFKA_PROPERTY_SASL_PASSWORD=p", "U=http://erp.example"),
         WORDS("admin.token=t"));
    assert_true(config_require(config, USES_EVERYTHING, &err));
    assert_refused("database = { table = \"${T}\"; };", "database.table needs", "set T");
}

static void the_servers_are_required_where_they_are_used(void **state)
{
    (void)state;
    load_file("");
    assert_false(config_require(config, USES_DATABASE, &err));
    assert_error("database.url is not set", "OUTBOX_DATABASE_URL");
    assert_false(config_require(config, USES_KAFKA, &err));
    assert_error("kafka.brokers is not set", "OUTBOX_KAFKA_BROKERS");
}

static void properties_come_from_every_source(void **state)
{
    (void)state;
    load("kafka = { properties = [ \"linger.ms = 1\", \"sasl.password=a=b\", \"client.id=x\", \"acks=all\", "
         "]; };",
         WORDS("OUTBOX_KAFKA_PROPERTY_LINGER_MS=2"),
         WORDS("kafka.property.client.id=", "kafka.property.partitioner=fnv1a"));
    assert_properties("sasl.password=a=b|linger.ms=2|partitioner=fnv1a");
}

static void a_property_that_voids_a_guarantee_is_refused_under_any_name(void **state)
{
    (void)state;
    const char *const *refused =
        WORDS("acks=0", "acks=1", "request.required.acks=1", "topic.acks=1", "topic.request.required.acks=0",
              "enable.idempotence=false", "enable.idempotence=0", "enable.gapless.guarantee=true",
              "transactional.id=x", "message.timeout.ms=1", "delivery.timeout.ms=1", "retries=0",
              "message.send.max.retries=0", "partitioner=random", "queuing.strategy=lifo",
              "delivery.report.only.error=true", "test.mock.num.brokers=1");

    for (; *refused; refused++) {
        g_autofree char *text = g_strdup_printf("kafka = { properties = [ \"%s\" ]; };", *refused);

        assert_refused(text, "is refused: ", "remove");
    }
    attempt("", -1, WORDS("OUTBOX_KAFKA_PROPERTY_ACKS=0"), nothing);
    assert_error("OUTBOX_KAFKA_PROPERTY_ACKS: the Kafka property \"acks\" is refused", "remove");
}

static void a_route_inherits_what_it_does_not_give(void **state)
{
    (void)state;
    const struct route *routes =
        load("routes = ({ event_type = \"x\"; format = \"plain\"; on_failure = \"hold\"; max_attempts = 9; },"
             "{ event_type = \"y\"; }, {" HTTP_ROUTE "});",
             nothing,
             WORDS("kafka.default_format=debezium", "retry.on_failure=continue", "retry.max_attempts=5"))
            ->routes;

    assert_int_equal(routes[0].format, FORMAT_PLAIN);
    assert_int_equal(routes[0].on_failure, ON_FAILURE_HOLD);
    assert_int_equal(routes[0].max_attempts, 9);
    assert_int_equal(routes[1].format, FORMAT_DEBEZIUM);
    assert_int_equal(routes[1].on_failure, ON_FAILURE_CONTINUE);
    assert_int_equal(routes[1].max_attempts, 5);
    /* Six waits from 5 s to 160 s, and 287 of 5 minutes, are the first to pass a day. */
    assert_int_equal(routes[2].max_attempts, 294);
    assert_int_equal(routes[3].format, FORMAT_DEBEZIUM);
}

static void a_route_that_makes_no_sense_is_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"{ topic = \"t\"; }", ":2: the route has no event_type"},
        {"\"a\"", "a route is not a group"},
        {"{ event_type = \"a\"; topik = \"t\"; }", "no setting \"routes.topik\""},
        {"{ event_type = \"a\"; topic = \"\"; }", "routes.topic is empty"},
        {"{ event_type = \"a\"; bearer = \"hunter2\"; }", "routes.bearer is only for a route with a url"},
        {"{ event_type = \"a\"; url = \"http://erp.example\"; }", "no name"},
        {"{" HTTP_ROUTE "topic = \"t\"; }", "both a topic and a url"},
        {"{" HTTP_ROUTE "bearer = \"hunter2\"; bearer_file = \"f\"; }", "both bearer and bearer_file"},
        {"{" HTTP_ROUTE "signing_secret = \"hunter2!\"; }", "routes.signing_secret has a value"},
        {"{" HTTP_ROUTE "}, { event_type = \"b\"; name = \"erp\"; url = \"http://b.example\"; }",
         "another url"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf("routes = (\n%s);", cases[i][0]);

        assert_refused(text, cases[i][1], "");
    }
    load_file("routes = ({ event_type = \"*\"; },\n{ event_type = \"a\"; });");
    assert_non_null(strstr(config_warnings(config)[0], ":2: the route is never taken"));
}

static void a_mapped_table_is_not_purged_unless_asked(void **state)
{
    (void)state;
    const char *mapped = "columns = { id = \"Id\"; };";

    assert_string_equal(load_file(mapped)->database.columns.id, "Id");
    assert_int_equal(config_settings(config)->retention.processed_ms, DURATION_FOREVER);
    assert_int_equal(load(mapped, nothing, WORDS("retention.processed=7d"))->retention.processed_ms,
                     604800000);
}

static void a_back_off_that_is_not_given_yields_to_the_other(void **state)
{
    (void)state;
    assert_int_equal(load_file("retry = { backoff = \"1h\"; };")->retry.max_backoff_ms, 3600000);
    assert_int_equal(load_file("retry = { max_backoff = \"1s\"; };")->retry.backoff_ms, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_variables_are_a_complete_configuration),
        cmocka_unit_test(a_later_source_wins_and_an_empty_value_gives_the_default),
        cmocka_unit_test(every_option_is_described_and_has_its_own_field),
        cmocka_unit_test(durations_and_sizes_need_a_unit),
        cmocka_unit_test(a_mistake_is_refused_with_its_line_and_the_remedy),
        cmocka_unit_test(a_mistake_outside_the_file_names_its_source),
        cmocka_unit_test(an_unknown_variable_only_warns),
        cmocka_unit_test(what_looks_like_syntax_stays_text_in_a_string_or_a_comment),
        cmocka_unit_test(a_file_past_the_limit_or_with_a_zero_byte_is_refused),
        cmocka_unit_test(variables_are_put_in_once_and_lose_their_line_end),
        cmocka_unit_test(an_unset_variable_fails_only_the_commands_that_use_it),
        cmocka_unit_test(the_servers_are_required_where_they_are_used),
        cmocka_unit_test(properties_come_from_every_source),
        cmocka_unit_test(a_property_that_voids_a_guarantee_is_refused_under_any_name),
        cmocka_unit_test(a_route_inherits_what_it_does_not_give),
        cmocka_unit_test(a_route_that_makes_no_sense_is_refused),
        cmocka_unit_test(a_mapped_table_is_not_purged_unless_asked),
        cmocka_unit_test(a_back_off_that_is_not_given_yields_to_the_other),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
