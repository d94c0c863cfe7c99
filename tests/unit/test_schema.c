/* Framing, and what Avro makes of a payload. system/test_avro_oracle.py compares it with fastavro. */
#include "encode/schema/schema.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* In this file a single quote stands for a double one. */
#define RECORD(name, fields) "{'type':'record','name':'" name "','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define MONEY "{'type':'bytes','logicalType':'decimal','precision':6,'scale':2}"
#define FIXED(more) "{'type':'fixed','name':'f'," more "}"
#define MILLIS LOGICAL("long", "timestamp-millis")
#define LIST RECORD("List", FIELD("next", "['null','List']"))

struct example {
    const char *schema;
    const char *payload;
    const char *result; /* hex, or the end of the message */
};

static char *quoted(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

/* The value in hex, or the message of the failure. */
static char *outcome(const struct schema_source *source, const char *payload, size_t skipped)
{
    struct error err = {0};
    g_autoptr(schema_reference) schema = schema_compile(source, &err);
    g_autoptr(GString) out = g_string_new("left over");
    const struct event event = {.value = payload, .value_size = strlen(payload)};

    if (!schema || !schema_encode(schema, &event, out, &err))
        return g_strdup(err.message);

    GString *hex = g_string_new(NULL);
    for (size_t i = skipped; i < out->len; i++)
        g_string_append_printf(hex, "%02x", (unsigned char)out->str[i]);
    return g_string_free(hex, FALSE);
}

static void assert_avro(const struct example *example)
{
    static const char misfit[] = "does not fit schema 7: ";
    g_autofree char *text = quoted(example->schema);
    g_autofree char *payload = quoted(example->payload);
    g_autofree char *result = outcome(&(struct schema_source){FORMAT_AVRO, 7, text, NULL, NULL}, payload, 5);

    if (strcmp(result + (g_str_has_prefix(result, misfit) ? strlen(misfit) : 0), example->result) != 0)
        fail_msg("%.200s as %.200s gives %s, not %s", payload, text, result, example->result);
}

#define EXAMPLES(name, ...)                                \
    static void name(void **state G_GNUC_UNUSED)           \
    {                                                      \
        static const struct example all[] = {__VA_ARGS__}; \
                                                           \
        for (size_t i = 0; i < G_N_ELEMENTS(all); i++)     \
            assert_avro(&all[i]);                          \
    }

/* clang-format off */
EXAMPLES(no_number_loses_a_digit,
    {"'long'", "9007199254740993", "8280808080808020"},
    {"'long'", "-9223372036854775808", "ffffffffffffffffff01"},
    {"'long'", "9223372036854775808", "the payload is beyond the range of a long"},
    {"'long'", "1e99999999999999999999", "the payload is beyond the range of a long"},
    {"'int'", "2147483648", "the payload is beyond the range of an int"},
    {"'int'", "0.70e1", "0e"},
    {"'int'", "-0.0e-7", "00"},
    {"'int'", "7.01", "the payload must be a whole number"},
    {"'double'", "0.1", "9a9999999999b93f"},
    {"'double'", "1e300", "9c7500883ce4377e"},
    {"'double'", "9007199254740993", "the payload has more digits than a double holds"},
    {"'double'", "1e400", "the payload has more digits than a double holds"},
    {"'double'", "'-Infinity'", "000000000000f0ff"},
    {"'float'", "1.5", "0000c03f"},
    {"'float'", "123456789", "the payload has more digits than a float holds"},
    {MONEY, "19.99", "0407cf"},
    {MONEY, "'-1.28000'", "0280"},
    {MONEY, "1.28", "040080"},
    {MONEY, "0", "0200"},
    {MONEY, "19.999", "the payload has more digits after the point than its decimal's scale"},
    {MONEY, "10000", "the payload has more digits than its decimal's precision"},
    {MONEY, "'1 '", "the payload must be a number, or a string that holds one"},
    {FIXED("'size':4,'logicalType':'decimal','precision':9"), "-2", "fffffffe"},
    {FIXED("'size':1,'logicalType':'decimal','precision':9"), "128", "the payload does not have the size of its fixed"})

EXAMPLES(times_and_bytes_are_read_as_postgresql_and_applications_write_them,
    {LOGICAL("int", "date"), "'1969-12-31'", "01"},
    {LOGICAL("int", "date"), "3", "06"},
    {LOGICAL("int", "date"), "'2023-02-29'", "the payload must be a date, as YYYY-MM-DD"},
    {LOGICAL("int", "time-millis"), "'00:00:00.0639'", "7e"},
    {LOGICAL("int", "time-millis"), "'24:00:00'", "the payload must be a time, as HH:MM:SS"},
    {MILLIS, "'1970-01-01 01:00:00.001+01'", "02"},
    {MILLIS, "'1969-12-31T18:29:59.9995-05:30'", "01"},
    {MILLIS, "'1970-01-01T00:00:00'", "the payload must be a timestamp in its type's range, as YYYY-MM-DDTHH:MM:SS with Z or an offset"},
    {LOGICAL("long", "local-timestamp-nanos"), "'2263-01-01T00:00:00'", "the payload must be a timestamp in its type's range, as YYYY-MM-DDTHH:MM:SS without an offset"},
    {LOGICAL("long", "unheard-of"), "1", "02"},
    {LOGICAL("string", "date"), "'x'", "0278"},
    {LOGICAL("string", "uuid"), "'x'", "the payload must be a UUID"},
    {FIXED("'size':16,'logicalType':'uuid'"), "'00112233-4455-6677-8899-AABBCCDDEEFF'", "00112233445566778899aabbccddeeff"},
    {"'bytes'", "'AP8\\n='", "0400ff"},
    {"'bytes'", "'\\\\x00ff'", "0400ff"},
    {"'bytes'", "''", "00"},
    {"'bytes'", "'not base64'", "the payload must be a string of base64, or of \\x and hex"},
    {"'string'", "'a\\u0000\\u00e9'", "086100c3a9"})

EXAMPLES(a_union_takes_the_plain_value,
    {"['null','string']", "null", "00"},
    {"['null','string']", "'a'", "020261"},
    {"['int','long']", "4294967296", "028080808020"},
    {"['double','long']", "1", "0202"},
    {"['float','double']", "0.1", "029a9999999999b93f"},
    {"['bytes','string']", "'abcd'", "020861626364"},
    {"[{'type':'enum','name':'e','symbols':['A','B']},'string']", "'B'", "0002"},
    {"[{'type':'enum','name':'e','symbols':['A','B']},'string']", "'C'", "020243"},
    {"[" RECORD("a", FIELD("x", "'int'")) "," RECORD("b", FIELD("y", "'int'")) "]", "{'y':1}", "0202"},
    {"['null','int']", "'a'", "the payload must be a whole number"},
    {"['boolean','int']", "'a'", "the payload fits no branch of its union"},
    {"['boolean','int']", "null", "the payload fits no branch of its union"})

EXAMPLES(a_field_that_is_left_out_takes_its_default,
    {RECORD("r", FIELD("a", "'int','default':3") "," FIELD("b", "['string','null']")), "{}", "0602"},
    {RECORD("r", FIELD("a", "['float','double'],'default':1.5")), "{}", "000000c03f"},
    {RECORD("r", FIELD("a", MONEY ",'default':'\\u0000\\u00ff'")), "{}", "0400ff"},
    {RECORD("r", FIELD("a", RECORD("s", FIELD("b", "'bytes','default':'x'")) ",'default':{}")), "{}", "0278"},
    {RECORD("r", FIELD("a", "'int','default':3")), "{'a':null}", "the field a must be a whole number"},
    {RECORD("r", FIELD("a", "'int'")), "{}", "the field a is missing"},
    {RECORD("r", FIELD("a", "'int','default':null")), "{}", "the field a is missing, and its default does not fit its type"},
    {RECORD("r", FIELD("a", "'r','default':{}")), "{}", "the field a is missing, and its default does not fit its type"})

EXAMPLES(a_misfit_names_the_field_and_no_value,
    {RECORD("r", FIELD("lines", "{'type':'array','items':['null'," RECORD("l", FIELD("n", "'int'")) "]}")),
     "{'lines':[null,{'n':'secret'}]}", "the field lines[1].n must be a whole number"},
    {RECORD("r", FIELD("tags", "{'type':'map','values':'int'}")), "{'tags':{'secret':[]}}", "the field tags[*] must be a whole number"},
    {LIST, "{'next':{'nxet':null}}", "the field next.nxet is not in the schema"},
    {LIST, "{'next':{'a@b.example':1}}", "the field next has a member that is not in the schema"},
    {LIST, "{'next\\u0000':null}", "the payload has a member that is not in the schema"},
    {LIST, "[]", "the payload must be an object"},
    {LIST, "{'next':", "Avro needs a payload that is JSON, at most 1000 levels deep"},
    {"'string'", "'\xff'", "Avro needs a payload that is JSON, at most 1000 levels deep"})

EXAMPLES(names_are_found_in_their_namespace,
    {LIST, " { 'n\\u0065xt' : 1 , 'next' : { } } ", "0200"},
    {RECORD("a.r", FIELD("x", FIXED("'size':1")) "," FIELD("y", "'a.f'") "," FIELD("z", "{'type':'f'}")),
     "{'z':'Aw==','y':'Ag==','x':'AQ=='}", "010203"},
    {RECORD("a.r", FIELD("x", FIXED("'namespace':'b','size':1")) "," FIELD("y", "'f'")), "{}",
     "the type \"a.f\" is neither defined nor referred to"},
    {"{'type':'array'}", "[]", "a type is missing"})
/* clang-format on */

/* Each level could be either record, and only its last field tells. */
static void a_payload_that_would_take_for_ever_is_given_up(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) payload = g_string_new("null");

    for (int i = 0; i < 60; i++)
        g_string_append(g_string_prepend(payload, "{'x':"), ",'y':true}");
    assert_avro(&(struct example){
        RECORD("a", FIELD("x", "['null','a'," RECORD("b", FIELD("x", "['null','a','b']") "," FIELD(
                                                              "y", "'int'")) "]") "," FIELD("y", "'int'")),
        payload->str, "the payload nests records or unions too deeply"});
}

static void a_value_begins_with_a_zero_and_the_id(void **state G_GNUC_UNUSED)
{
    const char *const references[] = {"{\"type\":\"enum\",\"name\":\"a.e\",\"symbols\":[\"A\",\"B\"]}", NULL};
    g_autofree char *avro =
        outcome(&(struct schema_source){FORMAT_AVRO, 0x01020304, "\"a.e\"", references, NULL}, "\"B\"", 0);
    g_autofree char *json =
        outcome(&(struct schema_source){FORMAT_JSON_SCHEMA, 258, "{}", NULL, NULL}, "1.0", 0);

    assert_string_equal(avro, "000102030402");
    assert_string_equal(json, "0000000102312e30");
}

static void a_protobuf_message_is_found_by_its_name(void **state G_GNUC_UNUSED)
{
    static const char text[] =
        "syntax = 'proto3'; package my.shop; // message X {\n"
        "option (x) = \"message Y { \\\" }\"; enum E { message = 0; } /* message Z { */"
        "message A { message B {} string message = 1; }"
        "message B{map<string,A> m=1;oneof o{int32 i=2;}message C{}message D{message A{}}}";
    static const char *const cases[][2] = {
        {NULL, "0078"},
        {"A", "0078"},
        {"B", "020278"},
        {"A.B", "04000078"},
        {"my.shop.B.D", "04020278"},
        {".my.shop.B.D.A", "0602020078"},
        {"C", "it has no message \"C\""},
        {"A.C", "it has no message \"A.C\""},
        {"X", "it has no message \"X\""},
        {"my.shop.", "it has no message \"my.shop.\""},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result =
            outcome(&(struct schema_source){FORMAT_PROTOBUF, 1, text, NULL, cases[i][0]}, "x", 5);

        assert_string_equal(result, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_number_loses_a_digit),
        cmocka_unit_test(times_and_bytes_are_read_as_postgresql_and_applications_write_them),
        cmocka_unit_test(a_union_takes_the_plain_value),
        cmocka_unit_test(a_field_that_is_left_out_takes_its_default),
        cmocka_unit_test(a_misfit_names_the_field_and_no_value),
        cmocka_unit_test(names_are_found_in_their_namespace),
        cmocka_unit_test(a_payload_that_would_take_for_ever_is_given_up),
        cmocka_unit_test(a_value_begins_with_a_zero_and_the_id),
        cmocka_unit_test(a_protobuf_message_is_found_by_its_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
