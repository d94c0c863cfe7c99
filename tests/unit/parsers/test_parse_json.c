/* Header JSON, with jansson as the oracle. */
#include "encode/headers.h"
#include "encode/json_text.h"
#include "property.h"

#include <jansson.h>

enum {
    LENIENT = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL
};

static const char *space(void)
{
    return ONE_OF("", "", " ", "\n\t", "\r ");
}

static const char *string(void)
{
    return FORMAT("\"%s\"",
                  some_of(WORDS("a", "key", "é", "😀", ":", ",", "}", "]", "\\\"", "\\\\", "\\/", "\\b", "\\f",
                                "\\n", "\\r", "\\t", "\\u00e9", "\\u20AC", "\\ud83d\\ude00"),
                          0, 4));
}

static const char *pair(const char *name, const char *value)
{
    const char *gap = space();

    return FORMAT("%s%s%s:%s%s%s", gap, name, gap, gap, value, gap);
}

static const char *any_value(int depth)
{
    int64_t kind = below(depth > 0 ? 4 : 2);
    const char *items = "";

    if (kind == 0)
        return string();
    if (kind == 1)
        return ONE_OF("null", "true", "false", "0", "-1.50", "1E+2", "2e-3", "123456789012345678901234567890",
                      "\"a\\u0000b\"");
    for (int64_t left = below(4); left > 0; left--) {
        const char *item = any_value(depth - 1);

        items = FORMAT("%s%s%s", items, *items ? "," : "", kind == 2 ? item : pair(string(), item));
    }
    return FORMAT(kind == 2 ? "[%s%s]" : "{%s%s}", space(), items);
}

static void the_same_texts_are_json(void)
{
    const char *text = input(mutated(any_value(3)));
    const char *end = json_skip_value(json_skip_space(text));
    json_error_t error = {0};
    json_auto_t *parsed = json_loads(text, LENIENT, &error);

    /* JSON's grammar allows these, and jansson does not. */
    if (!parsed && matches("invalid Unicode|overflow|NUL byte", error.text))
        return;
    assert_int_equal(end && !*json_skip_space(end) && g_utf8_validate(text, -1, NULL), parsed != NULL);
    assert_int_equal(json_is_document(text, strlen(text)), json_is_object(parsed) || json_is_array(parsed));
}

static void quoted_text_reads_back(void)
{
    const char *text = input(awkward_text(8));
    g_autoptr(GString) quoted = g_string_new(NULL);

    json_append_quoted(quoted, text, strlen(text));
    json_auto_t *parsed = json_loads(quoted->str, LENIENT, NULL);
    assert_non_null(parsed);
    assert_string_equal(json_string_value(parsed), text);
}

/* A string arrives as jansson reads it, null not at all, and anything else as it was spelt. */
static void assert_header(const GArray *headers, guint *index, const char *name, const char *value)
{
    json_auto_t *key = json_loads(name, LENIENT, NULL);
    json_auto_t *parsed = json_loads(value, LENIENT, NULL);
    size_t size = json_is_string(parsed) ? json_string_length(parsed) : strlen(value);

    if (json_is_null(parsed))
        return;
    assert_true(*index < headers->len);
    struct message_header header = g_array_index(headers, struct message_header, (*index)++);
    assert_string_equal(header.name, json_string_value(key));
    assert_int_equal(header.value_size, size);
    assert_memory_equal(header.value, json_is_string(parsed) ? json_string_value(parsed) : value, size + 1);
}

static const char *entry(const char *name, const char *value)
{
    const char *first = pair(ONE_OF("\"key\"", "\"k\\u0065y\""), name);
    const char *second = pair(ONE_OF("\"value\"", "\"\\u0076alue\""), value);

    return below(2) ? FORMAT("{%s,%s}", first, second) : FORMAT("{%s,%s,\"keys\":1}", second, first);
}

static void headers_arrive_in_order_from_either_form(void)
{
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(struct message_header));
    g_autoptr(GString) storage = g_string_new(NULL);
    struct error err = {0};
    const char *names[4];
    const char *values[4];
    const char *items = "";
    int64_t count = below(5);
    bool is_array = below(2);
    guint index = 0;

    for (int i = 0; i < count; i++) {
        names[i] = string();
        values[i] = any_value(2);
        items = FORMAT("%s%s%s", items, i ? "," : "", (is_array ? entry : pair)(names[i], values[i]));
    }
    const char *json = input(FORMAT(is_array ? "%s[%s]" : "%s{%s}", space(), items));
    assert_true(headers_split(json, headers, storage, &err));
    for (int i = 0; i < count; i++)
        assert_header(headers, &index, names[i], values[i]);
    assert_int_equal(headers->len, index);

    /* Damaged, it gives a reason, or headers that lie within the storage. */
    if (!headers_split(input(mutated(json)), g_array_set_size(headers, 0), storage, &err)) {
        assert_int_equal(err.kind, ERROR_FAILED);
    } else if (headers->len > 0) {
        struct message_header last = g_array_index(headers, struct message_header, headers->len - 1);

        assert_true(last.value + last.value_size < storage->str + storage->len);
    }
}

static void the_names_in_an_entry_may_be_escaped(void)
{
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(struct message_header));
    g_autoptr(GString) storage = g_string_new(NULL);
    struct error err = {0};

    assert_true(headers_split("[{\"k\\u0065y\":\"a\",\"\\u0076alue\":\"b\"}]", headers, storage, &err));
    assert_string_equal(headers_find(headers, "a").value, "b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(the_same_texts_are_json, 3000),
        PROPERTY(quoted_text_reads_back, 1000),
        PROPERTY(headers_arrive_in_order_from_either_form, 1000),
        PROPERTY(the_names_in_an_entry_may_be_escaped, 1),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
