#include "encode/format.h"
#include "encode/key.h"

#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define ID "0b0e9f6c-3c1d-4d59-8d0a-6a1f3f2b7c11"
#define PLAIN_HEADERS "id=" ID "|event_type=order.created|created_at=2026-03-01T12:30:45.000120Z|"

static struct message message;
static struct route route;
static struct event event;
static struct error err;

static int set_up(void **state)
{
    (void)state;
    message_init(&message);
    route = (struct route){.source = "/shop"};
    event = (struct event){.id = ID,
                           .event_type = "order.created",
                           .value = "{\"total\": 19.99}",
                           .value_size = 16,
                           .value_is_json = true,
                           .created_at_us = INT64_C(1772368245000120)};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    message_destroy(&message);
    return 0;
}

static void set_bytes(const char *bytes, size_t size)
{
    event.value = bytes;
    event.value_size = size;
    event.value_is_json = false;
}

static const char *rendered(const char *name)
{
    assert_true(format_render(&route, &event, &message, &err));
    return headers_find(message.headers, name).value;
}

static void assert_headers(const char *expected)
{
    g_autoptr(GString) all = g_string_new(NULL);

    assert_true(format_render(&route, &event, &message, &err));
    for (guint i = 0; i < message.headers->len; i++) {
        struct message_header header = g_array_index(message.headers, struct message_header, i);

        assert_int_equal(header.value_size, strlen(header.value));
        g_string_append_printf(all, "%s=%s|", header.name, header.value);
    }
    assert_string_equal(all->str, expected);
}

static void assert_refused(const char *headers, const char *reason)
{
    event.headers = headers;
    assert_false(format_render(&route, &event, &message, &err));
    assert_non_null(strstr(err.message, reason));
}

static void plain_keeps_the_payload_and_each_members_spelling(void **state)
{
    (void)state;
    event.headers = " {\"big\" : 123456789012345678901234567890, \"price\":19.99,\"no\":null,\"yes\":true,"
                    "\"deep\":{\"a\": [1, \"}\"]},\"\":\"\",\"word\":\"null\",\"id\":\"mine\","
                    "\"t\\u00e9xt\":\"a\\\"\\n\\ud83d\\ude00\\ud83d!\"}\r\n";
    assert_headers("big=123456789012345678901234567890|price=19.99|yes=true|deep={\"a\": [1, \"}\"]}|=|"
                   "word=null|téxt=a\"\n😀\uFFFD!|" PLAIN_HEADERS);
    assert_ptr_equal(message.value, event.value);
}

static void absent_null_and_empty_headers_have_no_members(void **state)
{
    const char *const none[] = {NULL, "null", "{}", " { } ", "[ ]"};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(none); i++) {
        event.headers = none[i];
        assert_headers(PLAIN_HEADERS);
    }
}

static void a_value_may_hold_a_zero_byte_and_a_name_may_not(void **state)
{
    (void)state;
    event.headers = "{\"a\":\"x\\u0000y\"}";
    assert_memory_equal(rendered("a"), "x\0y", 4);
    assert_int_equal(headers_find(message.headers, "a").value_size, 3);
    assert_refused("{\"id\\u0000\":1}", "zero byte");
}

static void headers_that_are_no_object_fail_with_the_reason(void **state)
{
    g_autofree char *deep = g_strnfill(1000000, '[');

    (void)state;
    assert_refused("[1]", "or an array of");
    assert_refused("\"{}\"", "is a string");
    assert_refused("-7", "is a number");
    assert_refused("false", "is a boolean");
    assert_refused("{\"a\":1,}", "not valid JSON");
    assert_refused("{} {}", "not valid JSON");
    assert_refused("{\"a\":\"\\", "not valid JSON");
    assert_refused(deep, "nested");
}

static void an_array_of_entries_keeps_its_order_and_its_repeats(void **state)
{
    (void)state;
    event.headers =
        "[ {\"key\":\"b\",\"value\":\"1\"} , {\"value\" : {\"key\":2}, \"key\" : \"a\", \"type\":\"x\"},"
        "{\"key\":\"no\",\"value\":null},{\"key\":\"alone\"},{\"key\":\"b\",\"value\":3.0} ]";
    assert_headers("b=1|a={\"key\":2}|b=3.0|" PLAIN_HEADERS);
    assert_refused("[{}]", "or an array of");
    assert_refused("[[\"a\",\"b\"]]", "or an array of");
    assert_refused("[{\"key\":null,\"value\":1}]", "or an array of");
    assert_refused("[{\"key\":\"a\",\"val\":1}]", "or an array of");
    assert_refused("[{\"key\":\"\\u0000\",\"value\":1}]", "zero byte");
}

static void a_key_is_decoded_only_as_bytes_and_only_if_it_is_hex(void **state)
{
    const char *const plain[] = {"", "00ff", "\\x", "\\x0", "\\x0g"};
    g_autoptr(GString) buffer = g_string_new(NULL);
    size_t size;

    (void)state;
    assert_memory_equal(key_decode(KEY_FORMAT_BYTES, "\\x00ff", buffer, &size), "\0\xff", 2);
    assert_int_equal(size, 2);
    assert_string_equal(key_decode(KEY_FORMAT_TEXT, "\\x00ff", buffer, &size), "\\x00ff");
    assert_null(key_decode(KEY_FORMAT_BYTES, NULL, buffer, &size));
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        assert_ptr_equal(key_decode(KEY_FORMAT_BYTES, plain[i], buffer, &size), plain[i]);
        assert_int_equal(size, strlen(plain[i]));
    }
}

static char *mutate(GRand *random, const char *seed)
{
    static const char alphabet[] = "{}[]\",:\\ .-+e019tnu\n";
    GString *text = g_string_new(seed);

    for (int edits = g_rand_int_range(random, 1, 4); edits > 0; edits--) {
        gssize at = g_rand_int_range(random, 0, (gint32)text->len);

        g_string_erase(text, at, g_rand_boolean(random));
        if (g_rand_boolean(random))
            g_string_insert_c(text, at, alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)]);
    }
    return g_string_free(text, FALSE);
}

static void splitting_agrees_with_a_parser_on_damaged_text(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    int accepted = 0;

    (void)state;
    for (int i = 0; i < 30000; i++) {
        g_autofree char *text =
            mutate(random, "{\"a\":\"x\\n\\u00e9\",\"b\":[-1.5e+3,{\"c\":null}],\"d\":0}");
        json_error_t problem;
        json_t *parsed = json_loads(text, JSON_ALLOW_NUL, &problem);

        if (!parsed && json_error_code(&problem) == json_error_numeric_overflow)
            continue;
        event.headers = text;
        assert_int_equal(format_render(&route, &event, &message, &err), json_is_object(parsed));
        if (json_is_string(json_object_get(parsed, "a"))) {
            assert_string_equal(rendered("a"), json_string_value(json_object_get(parsed, "a")));
            accepted++;
        }
        json_decref(parsed);
    }
    assert_true(accepted > 1000);
}

static void every_creation_time_is_rfc_3339(void **state)
{
    const struct {
        int64_t time_us;
        const char *text;
    } times[] = {
        {0, "1970-01-01T00:00:00.000000Z"},
        {-1, "1969-12-31T23:59:59.999999Z"},
        {INT64_C(951782400000000), "2000-02-29T00:00:00.000000Z"},
        {INT64_MIN, "0001-01-01T00:00:00.000000Z"},
        {INT64_MAX, "9999-12-31T23:59:59.999999Z"},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        event.created_at_us = times[i].time_us;
        assert_string_equal(rendered("created_at"), times[i].text);
    }
}

static void debezium_adds_only_the_id(void **state)
{
    (void)state;
    route.format = FORMAT_DEBEZIUM;
    event.headers = "{\"event_type\":\"theirs\"}";
    assert_headers("event_type=theirs|id=" ID "|");
}

static void http_gets_only_the_trace_members(void **state)
{
    (void)state;
    route.url = "http://127.0.0.1/";
    event.headers = "{\"Host\":\"x\",\"content-type\":\"a/b\",\"tracestate\":\"s\",\"correlation_id\":7}";
    set_bytes("\1", 1);
    assert_headers("correlation_id=7|tracestate=s|" PLAIN_HEADERS "content-type=application/octet-stream|");
}

static void a_row_cannot_change_a_cloudevents_identity(void **state)
{
    (void)state;
    route.format = FORMAT_CLOUDEVENTS;
    event.headers = "{\"ce_id\":\"x\",\"ce_source\":\"y\",\"ce_subject\":\"s\",\"traceparent\":\"t\"}";
    assert_headers("ce_subject=s|traceparent=t|" PLAIN_HEADERS "ce_specversion=1.0|ce_id=" ID
                   "|ce_source=/shop|ce_type=order.created|ce_time=2026-03-01T12:30:45.000120Z|"
                   "ce_traceparent=t|content-type=application/json|");
    event.event_type = "";
    assert_refused(NULL, "needs a type");
}

static void the_content_type_follows_the_payload(void **state)
{
    (void)state;
    route.format = FORMAT_CLOUDEVENTS;
    set_bytes(" [1]\n", 5);
    assert_string_equal(rendered("content-type"), "application/json");
    set_bytes("{}\0x", 4);
    assert_string_equal(rendered("content-type"), "application/octet-stream");
    set_bytes("[\"\xff\"]", 5);
    assert_string_equal(rendered("content-type"), "application/octet-stream");
    set_bytes(NULL, 0);
    assert_null(rendered("content-type"));
    assert_null(message.value);
    set_bytes("2", 1);
    event.headers = "{\"content-type\":\"application/avro\"}";
    assert_string_equal(rendered("content-type"), "application/avro");
}

static void the_envelope_holds_json_as_it_is_and_bytes_as_base64(void **state)
{
    (void)state;
    route.format = FORMAT_CLOUDEVENTS_STRUCTURED;
    event.event_type = "a\"\\\n";
    event.headers = "{\"ce_specversion\":\"0.3\"}";
    assert_null(rendered("ce_specversion"));
    assert_string_equal(message.value,
                        "{\"specversion\":\"1.0\",\"id\":\"" ID "\",\"source\":\"/shop\","
                        "\"type\":\"a\\\"\\\\\\u000a\",\"time\":\"2026-03-01T12:30:45.000120Z\","
                        "\"datacontenttype\":\"application/json\",\"data\":{\"total\": 19.99}}");
    assert_int_equal(message.value_size, strlen(message.value));
    set_bytes("\0\xff", 2);
    assert_string_equal(rendered("content-type"), "application/cloudevents+json; charset=UTF-8");
    assert_true(g_str_has_suffix(message.value, ",\"data_base64\":\"AP8=\"}"));
    set_bytes(NULL, 0);
    assert_non_null(rendered("id"));
    assert_true(g_str_has_suffix(message.value, "45.000120Z\"}"));
}

static void masstransit_ids_are_always_guids(void **state)
{
    (void)state;
    route.format = FORMAT_MASSTRANSIT;
    event.headers = "{\"correlation_id\":\"" ID "\",\"traceparent\":\"t\",\"MessageId\":\"x\"}";
    assert_headers("correlation_id=" ID "|traceparent=t|" PLAIN_HEADERS "MessageId=" ID "|CorrelationId=" ID
                   "|MT-Activity-Id=t|");

    /* The expected values are Python's uuid5(NAMESPACE_URL, ...) of "/shop/42" and "cart-7". */
    event.id = "42";
    event.headers = "{\"correlation_id\":\"cart-7\"}";
    assert_string_equal(rendered("MessageId"), "a13ffcdb-84be-52e6-8e63-d05799521707");
    assert_string_equal(rendered("CorrelationId"), "a1ecc6fd-5b4c-5fc3-a32d-d2319242e37b");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(plain_keeps_the_payload_and_each_members_spelling),
        TEST(absent_null_and_empty_headers_have_no_members),
        TEST(a_value_may_hold_a_zero_byte_and_a_name_may_not),
        TEST(headers_that_are_no_object_fail_with_the_reason),
        TEST(an_array_of_entries_keeps_its_order_and_its_repeats),
        TEST(a_key_is_decoded_only_as_bytes_and_only_if_it_is_hex),
        TEST(splitting_agrees_with_a_parser_on_damaged_text),
        TEST(every_creation_time_is_rfc_3339),
        TEST(debezium_adds_only_the_id),
        TEST(http_gets_only_the_trace_members),
        TEST(a_row_cannot_change_a_cloudevents_identity),
        TEST(the_content_type_follows_the_payload),
        TEST(the_envelope_holds_json_as_it_is_and_bytes_as_base64),
        TEST(masstransit_ids_are_always_guids),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
