#include "config/java_client.h"

#include <stdio.h>
#include <string.h>

#define JKS_MAGIC "\xfe\xed\xfe\xed"

/* A name or a quoted value of a JAAS configuration; the module's name is not followed by "=". */
static const char jaas_option[] =
    "([\\w.]+)\\s*=\\s*(?|\"((?:[^\"\\\\]|\\\\.)*)\"|'((?:[^'\\\\]|\\\\.)*)'|([^\\s;]+))";

/* Java's name, as a property or as an option of sasl.jaas.config, and librdkafka's. */
static const char *const renamed[][2] = {
    {"jaas.username", "sasl.username"},
    {"jaas.password", "sasl.password"},
    {"jaas.clientId", "sasl.oauthbearer.client.id"},
    {"jaas.clientSecret", "sasl.oauthbearer.client.secret"},
    {"jaas.scope", "sasl.oauthbearer.scope"},
    {"jaas.oauth.client.id", "sasl.oauthbearer.client.id"}, /* Strimzi's */
    {"jaas.oauth.client.secret", "sasl.oauthbearer.client.secret"},
    {"jaas.oauth.scope", "sasl.oauthbearer.scope"},
    {"jaas.oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"},
    {"ssl.cipher.suites",
     "Java-ssl.cipher.suites"}, /* librdkafka's has other values, so it is to be skipped */
    {"jaas.keyTab", "sasl.kerberos.keytab"},
    {"jaas.principal", "sasl.kerberos.principal"},
    {"sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"},
    {"sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"},
    {"ssl.truststore.location", "ssl.ca.location"},
    {"ssl.truststore.certificates", "ssl.ca.pem"},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
    {"ssl.keystore.key", "ssl.key.pem"},
};

static char *unescape(const char *text)
{
    GString *plain = g_string_new(NULL);

    for (; *text; text++) {
        if (*text != '\\' || !text[1]) {
            g_string_append_c(plain, *text);
        } else if (*++text == 'u' && strspn(text + 1, "0123456789abcdefABCDEF") >= 4) {
            g_autofree char *digits = g_strndup(text + 1, 4);

            g_string_append_unichar(plain, (gunichar)g_ascii_strtoull(digits, NULL, 16));
            text += 4;
        } else {
            const char *known = strchr("t\tn\nr\rf\f", *text);

            g_string_append_c(plain, known && g_ascii_isalpha(*text) ? known[1] : *text);
        }
    }
    return g_string_free(plain, FALSE);
}

/* Each match's first group, after `prefix`, is a name, and its second the value. */
static void add_matches(GHashTable *properties, const char *pattern, const char *text, const char *prefix)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);

        g_hash_table_insert(properties, g_strconcat(prefix, name, NULL), unescape(value ?: ""));
    }
}

GHashTable *java_client_parse(const char *text)
{
    static const char javas_own[] =
        "^[ "
        "\t]*(sasl\\.(jaas|login|client)\\.|sasl\\.oauthbearer\\.client\\.credentials\\.|ssl\\.truststore\\.|"
        "ssl\\.keystore\\.(type|key|certificate)|(key|value)\\.(de)?serializer)";
    /* An odd number of backslashes joins a line to the next, but not in a comment. */
    static const char continuation[] = "^[ \t]*[#!].*(*SKIP)(*FAIL)|\\\\\\\\(*SKIP)(*FAIL)|\\\\\n[ \t]*";

    if (!g_regex_match_simple(javas_own, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0))
        return NULL;
    g_autoptr(GRegex) regex = g_regex_new(continuation, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *joined = g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
    GHashTable *properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    add_matches(properties, "^[ \t]*([^#!\\s=:][^\\s=:]*)[ \t]*[=:]?[ \t]*(.*?)[ \t]*$", joined ?: "", "");
    return properties;
}

static void set(GHashTable *properties, const char *name, const char *value)
{
    g_hash_table_insert(properties, g_strdup(name), g_strdup(value));
}

static bool has_value(GHashTable *properties, const char *name, const char *value)
{
    const char *found = g_hash_table_lookup(properties, name);

    return found && g_ascii_strcasecmp(found, value) == 0;
}

static bool is_jks(const char *path)
{
    char magic[sizeof JKS_MAGIC] = "";
    FILE *file = fopen(path, "rbe");
    bool is_so = g_str_has_suffix(path, ".jks");

    if (file) {
        is_so = fgets(magic, sizeof magic, file) && strcmp(magic, JKS_MAGIC) == 0;
        (void)fclose(file);
    }
    return is_so;
}

/* librdkafka reads trusted certificates only as PEM, and a keystore also as PKCS #12. */
static bool translate_stores(GHashTable *properties, GHashTable *given, struct error *err)
{
    if (g_hash_table_contains(given, g_intern_string("ssl.ca.location")))
        g_hash_table_remove(properties, "ssl.truststore.location");
    if (g_hash_table_contains(given, g_intern_string("ssl.key.location")) ||
        g_hash_table_contains(given, g_intern_string("ssl.keystore.location")))
        g_hash_table_remove(properties, "ssl.keystore.location");
    const char *trusted = g_hash_table_lookup(properties, "ssl.truststore.location");
    const char *own = g_hash_table_lookup(properties, "ssl.keystore.location");
    g_autofree char *quoted = NULL;

    if (trusted && !has_value(properties, "ssl.truststore.type", "PEM")) {
        quoted = g_shell_quote(trusted);
        error_set(err, ERROR_USAGE,
                  "ssl.truststore.location is a Java keystore, which librdkafka cannot read");
        return error_hint(err,
                          "convert it with `keytool -list -rfc -keystore %s > ca.pem`, and set the property "
                          "ssl.ca.location to ca.pem in kafka.properties",
                          quoted);
    }
    if (own && has_value(properties, "ssl.keystore.type", "PEM")) {
        set(properties, "ssl.certificate.location", own);
        set(properties, "ssl.key.location", own);
        g_hash_table_remove(properties, "ssl.keystore.location");
    } else if (own && is_jks(own)) {
        quoted = g_shell_quote(own);
        error_set(err, ERROR_USAGE, "ssl.keystore.location is a JKS keystore, which librdkafka cannot read");
        return error_hint(err,
                          "convert it with `keytool -importkeystore -srckeystore %s -destkeystore client.p12 "
                          "-deststoretype PKCS12`, and set the property ssl.keystore.location to client.p12 "
                          "in kafka.properties",
                          quoted);
    }
    g_hash_table_remove(properties, "ssl.truststore.type");
    g_hash_table_remove(properties, "ssl.keystore.type");
    return true;
}

/* Java takes PEM with its lines run together, and OpenSSL does not. */
static char *with_pem_lines(const char *text)
{
    g_autoptr(GRegex) piece =
        g_regex_new("\\s*(-----[A-Z0-9 ]+-----|[A-Za-z0-9+/=]{1,64})\\s*", G_REGEX_RAW, 0, NULL);

    return g_regex_replace(piece, text, -1, 0, "\\1\n", 0, NULL);
}

static gboolean take_extension(void *name, void *value, void *extensions)
{
    static const char prefix[] = "jaas.extension_";

    if (!g_str_has_prefix(name, prefix))
        return false;
    g_string_append_printf(extensions, "%s%s=%s", ((GString *)extensions)->len ? "," : "",
                           (const char *)name + strlen(prefix), (const char *)value);
    return true;
}

bool java_client_translate(GHashTable *properties, GHashTable *given, struct error *err)
{
    g_autofree char *jaas = g_strdup(g_hash_table_lookup(properties, "sasl.jaas.config"));
    g_autoptr(GString) extensions = g_string_new(NULL);

    if (!translate_stores(properties, given, err))
        return false;
    g_hash_table_remove(properties, "sasl.jaas.config");
    add_matches(properties, jaas_option, jaas ?: "", "jaas.");
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++) {
        const char *value = g_hash_table_lookup(properties, renamed[i][0]);

        if (value)
            g_hash_table_insert(properties, g_strdup(renamed[i][1]),
                                g_str_has_suffix(renamed[i][1], ".pem") ? with_pem_lines(value)
                                                                        : g_strdup(value));
        g_hash_table_remove(properties, renamed[i][0]);
    }
    g_hash_table_foreach_remove(properties, take_extension, extensions);
    if (extensions->len > 0)
        set(properties, "sasl.oauthbearer.extensions", extensions->str);
    if (g_hash_table_contains(properties, "sasl.oauthbearer.token.endpoint.url"))
        set(properties, "sasl.oauthbearer.method", "oidc");
    if (has_value(properties, "sasl.mechanism", "AWS_MSK_IAM"))
        set(properties, "sasl.mechanism", "OAUTHBEARER");
    return true;
}
