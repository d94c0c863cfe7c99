/* Avro's numbers and times, with the compiler and GLib as oracles, and damaged schemas and payloads. */
#include "encode/schema/number.h"
#include "encode/schema/schema.h"
#include "encode/schema/time_text.h"
#include "property.h"

static const char order_schema[] =
    "{\"type\":\"record\",\"name\":\"a.O\",\"fields\":[{\"name\":\"id\",\"type\":{\"type\":\"fixed\","
    "\"name\":"
    "\"U\",\"size\":16,\"logicalType\":\"uuid\"}},{\"name\":\"sum\",\"type\":{\"type\":\"bytes\","
    "\"logicalType\":"
    "\"decimal\",\"precision\":30,\"scale\":2},\"default\":\"\\u00ff\"},{\"name\":\"at\",\"type\":{\"type\":"
    "\"long\",\"logicalType\":\"timestamp-nanos\"}},{\"name\":\"tags\",\"type\":{\"type\":\"map\",\"values\":"
    "["
    "\"float\",\"bytes\",{\"type\":\"enum\",\"name\":\"E\",\"symbols\":[\"A\"]}]}},{\"name\":\"more\","
    "\"type\":["
    "\"null\",{\"type\":\"array\",\"items\":\"O\"}]}]}";

static const char *digits(int least, int most)
{
    return some_of(WORDS("0", "0", "1", "2", "5", "7", "9", "9"), least, most);
}

/* One of the ways to write that whole number. */
static const char *spelt(bool is_negative, const char *whole)
{
    int point = 1 + (int)below((int64_t)strlen(whole));

    return FORMAT("%s%.*s.%s0%s%d", is_negative ? "-" : "", point, whole, whole + point, ONE_OF("e", "E+"),
                  (int)strlen(whole) - point);
}

static void a_number_keeps_every_digit(void)
{
    const char *whole = FORMAT("%s%s", ONE_OF("1", "9", "92233720368547758", "128", "32768"), digits(0, 20));
    bool is_negative = below(2);
    const struct number number = number_read(input(spelt(is_negative, whole)));
    g_autoptr(GString) bytes = g_string_new(NULL);
    __int128 expected = 0;
    int64_t narrow = 0;

    for (const char *at = whole; *at; at++)
        expected = expected * 10 + (is_negative ? '0' - *at : *at - '0');
    bool fits = number_to_long(&number, &narrow);

    assert_int_equal(fits, expected == (int64_t)expected);
    assert_true(!fits || narrow == expected);

    number_append_bytes(&number, bytes);
    __int128 read = bytes->str[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < bytes->len; i++)
        read = read * 256 + (unsigned char)bytes->str[i];
    assert_true(read == expected);
    assert_true(bytes->len < 2 || (expected < 0 ? ~expected : expected) >> (8 * bytes->len - 9) > 0);
}

static void a_timestamp_is_what_glib_reads(void)
{
    const char *second = FORMAT("%04d-%02d-%02dT%02d:%02d:%02d", 2 + (int)below(9997), 1 + (int)below(12),
                                1 + (int)below(31), (int)below(24), (int)below(60), (int)below(60));
    const char *offset = ONE_OF("Z", "+00", "-08", "+05:30", "-0930");
    int micros = (int)below(G_USEC_PER_SEC);
    g_autoptr(GDateTime) expected = g_date_time_new_from_iso8601(FORMAT("%s%s", second, offset), NULL);
    const char *text = input(FORMAT("%s.%06d%s%s", second, micros, digits(0, 4), offset));
    int64_t read = 0;

    assert_int_equal(time_read_timestamp(text, 6, true, &read), expected != NULL);
    assert_true(!expected || read == g_date_time_to_unix(expected) * G_USEC_PER_SEC + micros);
}

static const char *order(int depth)
{
    return FORMAT(
        "{\"tags\":{\"hush\":%s},%s\"id\":\"00112233-4455-6677-8899-aabbccddeeff\",\"at\":%s,\"more\":%s}",
        ONE_OF("1.5e9", "\"A\"", "\"hush\"", "\"\\\\x00\"", "\"NaN\""),
        ONE_OF("", "\"sum\":-19.99,", "\"sum\":\"1e27\","), ONE_OF("7", "\"2026-03-01 09:30:00.5+01\""),
        depth > 0 ? FORMAT("[%s,%s]", order(depth - 1), order(0)) : "null");
}

static void damage_gives_a_value_or_a_reason_without_values(void)
{
    int64_t damaged = below(3);
    const char *text = damaged == 1 ? input(mutated(order_schema)) : order_schema;
    const char *payload = damaged == 2 ? input(mutated(order(2))) : order(2);
    const struct event event = {.value = payload, .value_size = strlen(payload)};
    struct error err = {0};
    g_autoptr(schema_reference) schema =
        schema_compile(&(struct schema_source){FORMAT_AVRO, 1, text, NULL, NULL}, &err);
    g_autoptr(GString) out = g_string_new(NULL);

    if (schema && schema_encode(schema, &event, out, &err))
        return;
    assert_int_not_equal(damaged, 0);
    assert_int_equal(err.kind, ERROR_FAILED);
    assert_false(schema && !strstr(err.message, "is not in the schema") &&
                 matches("hush|19|2026|aabb", err.message));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(a_number_keeps_every_digit, 3000),
        PROPERTY(a_timestamp_is_what_glib_reads, 3000),
        PROPERTY(damage_gives_a_value_or_a_reason_without_values, 6000),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
