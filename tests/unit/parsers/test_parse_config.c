/* The configuration file: what is written is what is read, however it is laid out and saved. */
#include "config/config.h"
#include "property.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct config owned_config;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_config, config_unref)

static struct error err;

/* NOLINTBEGIN(bugprone-reserved-identifier): LeakSanitizer looks for this name. */
const char *__lsan_default_suppressions(void);

/* libconfig 1.5 loses the string at which it meets a syntax error. */
const char *__lsan_default_suppressions(void)
{
    return "leak:strbuf_append\nleak:libconfig_yylex\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct config *load(const char *bytes, size_t size)
{
    int file = memfd_create("outbox.conf", 0);
    struct config_sources sources = {FORMAT("/proc/self/fd/%d", file), WORDS("NAME=${x}"), WORDS(NULL), NULL};

    assert_int_equal(write(file, bytes, size), size);
    err = (struct error){0};
    struct config *config = config_load(&sources, &err);
    close(file);
    return config;
}

static const char *replaced(const char *text, const char *from, const char *to)
{
    g_auto(GStrv) parts = g_strsplit(text, from, -1);

    return keep(g_strjoinv(to, parts));
}

/* Puts space or a comment in the place of each "~", and saves the file as some editor would. */
static struct config *load_laid_out(const char *template)
{
    g_auto(GStrv) parts = g_strsplit(template, "~", -1);
    const char *text = ONE_OF("", "\ufeff");

    for (char **part = parts; *part; part++)
        text = FORMAT(
            "%s%s%s", text, *part,
            ONE_OF("", " ", "\t", "\n", "\u00a0", "# \" /*\n", "// # DECIDE: @include\n", "/* \"\n,) */"));
    text = input(replaced(text, "\n", ONE_OF("\n", "\r\n", "\r")));
    gsize size = strlen(text);
    if (g_str_has_prefix(text, "\ufeff") && below(2))
        text = keep(g_convert(text, -1, input(ONE_OF("UTF-16LE", "UTF-16BE")), "UTF-8", NULL, &size, NULL));
    return load(text, size);
}

static const char *escaped(const char *text)
{
    static const char *const escapes[][2] = {
        {"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}, {"${", "$${"}};

    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        text = replaced(text, escapes[i][0], escapes[i][1]);
    return text;
}

static void a_property_reads_back_and_the_last_one_wins(void)
{
    const char *value = FORMAT("<%s>", awkward_text(8));
    g_autoptr(owned_config) config =
        load_laid_out(FORMAT("~kafka~=~{~properties~=~[~\"client.id=old\"~,~\"client.id.x=1\",~"
                             "\" client.id = %s${NAME}\"~%s~]~;~}~",
                             escaped(value), ONE_OF("", ",")));

    assert_string_equal(err.message, "");
    assert_string_equal(keep(g_strjoinv("|", config_settings(config)->kafka.properties)),
                        FORMAT("client.id.x=1|client.id=%s${x}", value));
    assert_true(config_is_decided(config, &err));
}

static void a_number_never_wraps(void)
{
    uint64_t low = 1 + (uint64_t)below(4);
    uint64_t high = below(2) ? (uint64_t)below(INT64_C(1) << below(33)) << 32 : 0;
    const char *number = FORMAT(below(2) ? "%" PRIu64 : "0x%" PRIx64, high + low);
    g_autoptr(owned_config) config =
        load_laid_out(FORMAT("publisher~=~{~workers~=~%s%s~;~}", number, ONE_OF("", "L")));

    if (high)
        assert_non_null(strstr(err.message, "publisher.workers"));
    assert_int_equal(config ? config_settings(config)->publisher.workers : 0, high ? 0 : low);
}

static void a_question_is_open_at_its_line_until_it_is_answered(void)
{
    const char *blank_lines = some_of(WORDS("\n"), 0, 5);
    bool is_answered = below(2);
    g_autoptr(owned_config) config =
        load_laid_out(FORMAT("publisher = {%s # DECIDE: how\n # many?\n %s workers = 2;\n~}~;", blank_lines,
                             is_answered ? "" : "#"));

    assert_string_equal(err.message, "");
    assert_int_equal(config_is_decided(config, &err), is_answered);
    if (!is_answered)
        assert_true(g_str_has_suffix(
            err.message, FORMAT(":%zu: a DECIDE is still open: how many?", strlen(blank_lines) + 1)));
}

static void a_damaged_file_loads_or_is_refused_with_its_place(void)
{
    const char *text = input(
        mutated(ONE_OF("kafka = { properties = [\"acks=all\", \"sasl.password=hunter2${NAME}\",]; }; /* a */",
                       "publisher = {\n # DECIDE: how many?\n workers = 0x2; lease = \"15s\"; };",
                       "routes = ({ event_type = \"a.*\"; topic = \"t.{event_type}\"; }, );")));
    g_autoptr(owned_config) config = load(text, strlen(text));

    assert_int_equal(err.kind, config ? ERROR_NONE : ERROR_USAGE);
    assert_true(config || matches("^/proc/self/fd/\\d+:[1-9]", err.message));
    assert_null(strstr(keep(error_text(&err)), "hunter2"));
}

static void a_no_break_space_may_follow_a_last_comma(void)
{
    const char *text = "kafka = { properties = [\"client.id=a\",\u00a0]; };";
    g_autoptr(owned_config) config = load(text, strlen(text));

    assert_string_equal(err.message, "");
    assert_string_equal(config_settings(config)->kafka.properties[0], "client.id=a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(a_property_reads_back_and_the_last_one_wins, 40),
        PROPERTY(a_number_never_wraps, 40),
        PROPERTY(a_question_is_open_at_its_line_until_it_is_answered, 20),
        PROPERTY(a_damaged_file_loads_or_is_refused_with_its_place, 60),
        PROPERTY(a_no_break_space_may_follow_a_last_comma, 1),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
