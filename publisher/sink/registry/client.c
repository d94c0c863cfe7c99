#include "sink/registry/client.h"

#include "sink/http/post.h"

#include <stdatomic.h>
#include <string.h>

enum {
    TIMEOUT_MS = 5000,
    MAX_ANSWER_BYTES = 8 << 20,
};

struct registry_client {
    const struct registry_settings *settings;
    CURLM *transfers;
    CURL *handle;
    struct curl_slist *headers;
    GString *answer;
    char failure[CURL_ERROR_SIZE];
    atomic_bool is_cancelled;
};

static size_t keep_answer(char *data, size_t size, size_t count, void *context)
{
    GString *answer = g_string_append_len(context, data, (gssize)(size * count));

    return answer->len <= MAX_ANSWER_BYTES ? size * count : 0;
}

static void set_login(CURL *handle, const struct registry_settings *settings)
{
    if (settings->user) {
        curl_easy_setopt(handle, CURLOPT_USERNAME, settings->user);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, settings->password ?: "");
    }
    if (settings->bearer) {
        curl_easy_setopt(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(handle, CURLOPT_XOAUTH2_BEARER, settings->bearer);
    }
    if (settings->ca_file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, settings->ca_file);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(handle, CURLOPT_SSLCERT, settings->certificate_file);
    curl_easy_setopt(handle, CURLOPT_SSLKEY, settings->key_file);
    /* Without any password, OpenSSL would ask for one on the terminal. */
    curl_easy_setopt(handle, CURLOPT_KEYPASSWD, settings->key_password ?: "");
}

struct registry_client *registry_client_new(const struct registry_settings *settings)
{
    struct registry_client *client = g_new0(struct registry_client, 1);

    post_prepare_library();
    client->settings = settings;
    client->transfers = curl_multi_init();
    client->handle = curl_easy_init();
    client->headers =
        curl_slist_append(NULL, "Accept: application/vnd.schemaregistry.v1+json, application/json");
    client->answer = g_string_new(NULL);
    if (!client->transfers || !client->handle || !client->headers)
        g_error("libcurl is out of memory");
    post_set_transport(client->handle, TIMEOUT_MS);
    set_login(client->handle, settings);
    curl_easy_setopt(client->handle, CURLOPT_USERAGENT, "outbox-publisher/" OUTBOX_VERSION);
    curl_easy_setopt(client->handle, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(client->handle, CURLOPT_PATH_AS_IS, 1L); /* a subject may be ".." */
    curl_easy_setopt(client->handle, CURLOPT_WRITEFUNCTION, keep_answer);
    curl_easy_setopt(client->handle, CURLOPT_WRITEDATA, client->answer);
    curl_easy_setopt(client->handle, CURLOPT_ERRORBUFFER, client->failure);
    return client;
}

void registry_client_free(struct registry_client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->handle);
    curl_multi_cleanup(client->transfers);
    curl_slist_free_all(client->headers);
    g_string_free(client->answer, TRUE);
    g_free(client);
}

void registry_client_cancel(struct registry_client *client)
{
    client->is_cancelled = true;
    curl_multi_wakeup(client->transfers);
}

static CURLcode perform(struct registry_client *client, const char *path)
{
    const char *base = client->settings->url;
    g_autofree char *url = g_strconcat(base, path + g_str_has_suffix(base, "/"), NULL);
    int count = 0;

    g_string_truncate(client->answer, 0);
    *client->failure = '\0';
    curl_easy_setopt(client->handle, CURLOPT_URL, url);
    curl_multi_add_handle(client->transfers, client->handle);
    while (!client->is_cancelled && curl_multi_perform(client->transfers, &count) == CURLM_OK && count > 0)
        curl_multi_poll(client->transfers, NULL, 0, TIMEOUT_MS, NULL);

    const CURLMsg *done = curl_multi_info_read(client->transfers, &count);
    CURLcode result = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;

    curl_multi_remove_handle(client->transfers, client->handle);
    return result;
}

/* The same cause has the same words each time, so that it is logged once: libcurl's details hold durations.
 */
static bool explain_silence(const struct registry_client *client, CURLcode result, struct error *err)
{
    bool is_lost = result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT ||
                   result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_GOT_NOTHING;

    if (result == CURLE_WRITE_ERROR)
        return error_set(err, ERROR_FAILED, "the schema registry's answer is larger than %d MB",
                         MAX_ANSWER_BYTES >> 20);
    error_set(err, ERROR_UNAVAILABLE, "the schema registry does not answer: %s",
              is_lost || !*client->failure ? curl_easy_strerror(result) : client->failure);
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        return error_hint(err,
                          "set registry.ca_file to the authority that signed its certificate, and use the "
                          "certificate's name in registry.url");
    if (!is_lost && g_ascii_strncasecmp(client->settings->url, "https:", strlen("https:")) == 0)
        return error_hint(err,
                          "check registry.url; for a client certificate, also registry.certificate_file, "
                          "key_file and key_password");
    return error_hint(err, "check registry.url, and that the registry runs");
}

/* `code` is the API's own, in the answer; 0 if there is none. */
static bool explain_status(long status, json_int_t code, const char *what, struct error *err)
{
    if (status == 401) {
        error_set(err, ERROR_UNAVAILABLE, "the schema registry refuses the login (status 401)");
        return error_hint(err, "check registry.user and registry.password, or registry.bearer");
    }
    if (status == 403) {
        error_set(err, ERROR_UNAVAILABLE, "the schema registry forbids reading %s (status 403)", what);
        return error_hint(err, "allow this login to read it");
    }
    if (status == 404 && code / 100 == 404) {
        error_set(err, ERROR_FAILED, "the schema registry does not have %s", what);
        return error_hint(err, "register the schema, or correct the route's subject and schema_version");
    }
    if (status == 429 || status >= 500) {
        error_set(err, ERROR_UNAVAILABLE, "the schema registry fails with status %ld", status);
        return error_hint(err, "see the registry's log");
    }
    error_set(err, ERROR_UNAVAILABLE, "the answer at registry.url is not a schema registry's (status %ld)",
              status);
    return error_hint(err, "give the URL to which /subjects is added; redirects are not followed");
}

static long status_of(const struct registry_client *client)
{
    long status = 0;

    curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

json_t *registry_client_get(struct registry_client *client, const char *path, const char *what,
                            struct error *err)
{
    CURLcode result = perform(client, path);
    json_auto_t *answer = json_loadb(client->answer->str, client->answer->len, 0, NULL);

    if (result != CURLE_OK)
        explain_silence(client, result, err);
    else if (status_of(client) != 200 || !answer)
        explain_status(status_of(client), json_integer_value(json_object_get(answer, "error_code")), what,
                       err);
    else
        return g_steal_pointer(&answer);
    return NULL;
}

/* A login may be allowed to read its subjects and nothing else. */
bool registry_client_ping(struct registry_client *client, struct error *err)
{
    json_auto_t *types = registry_client_get(client, "/schemas/types", "its types", err);

    return types || status_of(client) == 403;
}
