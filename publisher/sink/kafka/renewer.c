#include "sink/kafka/renewer.h"

#include "base/thread.h"
#include "base/waker.h"
#include "sink/kafka/token.h"

#include <librdkafka/rdkafka.h>

static const char doing[] = "getting a token for Kafka";

struct renewer {
    char *name; /* from its settings */
    char **command;
    char *file;
    char **extensions; /* names and values in turn */
    pthread_t thread;
    struct waker waker;
    atomic_bool is_ending;

    /* Under the lock. */
    GSList *clients;
    struct token token; /* without a text until there is one */
    struct error failure;
};

static GMutex lock;
static GSList *renewers;

static char *name_of(const struct kafka_settings *settings)
{
    g_autofree char *command = g_strjoinv("\n", settings->token_command ?: (char *[]){NULL});
    g_autofree char *extensions = g_strjoinv(",", settings->token_extensions ?: (char *[]){NULL});

    return g_strjoin("\n", extensions, settings->token_file ?: "", command, NULL);
}

static struct renewer *find(const struct kafka_settings *settings)
{
    g_autofree char *name = name_of(settings);

    for (GSList *link = renewers; link; link = link->next)
        if (g_str_equal(((struct renewer *)link->data)->name, name))
            return link->data;
    return NULL;
}

/* librdkafka refuses only a token that has expired by now; the client then waits for the next. */
static void supply(void *client, void *context)
{
    const struct renewer *renewer = context;
    char unused[256];

    if (renewer->token.text)
        rd_kafka_oauthbearer_set_token(client, renewer->token.text, renewer->token.expires_ms, "outbox",
                                       (const char **)renewer->extensions, g_strv_length(renewer->extensions),
                                       unused, sizeof unused);
}

/* `token` is NULL after a `failure`. */
static void post(struct renewer *renewer, const struct token *token, const struct error *failure)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    renewer->failure = token ? (struct error){0} : *failure;
    if (!token)
        return;
    g_free(renewer->token.text);
    renewer->token = *token;
    g_slist_foreach(renewer->clients, supply, renewer);
}

static void renew(void *argument)
{
    struct renewer *renewer = argument;
    struct trouble trouble = {0};
    struct token token;
    struct error err;

    while (!renewer->is_ending) {
        bool has_token = token_get(renewer->command, renewer->file, &renewer->is_ending, &token, &err);

        post(renewer, has_token ? &token : NULL, &err);
        if (has_token)
            trouble_clear(&trouble, doing);
        if (!renewer->is_ending)
            waker_sleep(&renewer->waker, has_token ? token.renew_ms : trouble_report(&trouble, doing, &err));
    }
}

static struct renewer *start(const struct kafka_settings *settings)
{
    struct renewer *renewer = g_new0(struct renewer, 1);
    g_autoptr(GStrvBuilder) extensions = g_strv_builder_new();

    for (char **extension = settings->token_extensions; extension && *extension; extension++) {
        g_auto(GStrv) parts = g_strsplit(*extension, "=", 2);

        g_strv_builder_add(extensions, parts[0]);
        g_strv_builder_add(extensions, parts[1]);
    }
    renewer->name = name_of(settings);
    renewer->command = g_strdupv(settings->token_command);
    renewer->file = g_strdup(settings->token_file);
    renewer->extensions = g_strv_builder_end(extensions);
    error_set(&renewer->failure, ERROR_UNAVAILABLE, "kafka.token_%s has not given a token yet",
              renewer->command ? "command" : "file");
    waker_init(&renewer->waker);
    renewer->thread = thread_start("token", renew, renewer);
    renewers = g_slist_prepend(renewers, renewer);
    return renewer;
}

static void stop(struct renewer *renewer)
{
    renewer->is_ending = true;
    waker_wake(&renewer->waker);
    pthread_join(renewer->thread, NULL);
    waker_destroy(&renewer->waker);
    g_free(renewer->token.text);
    g_strfreev(renewer->extensions);
    g_free(renewer->file);
    g_strfreev(renewer->command);
    g_free(renewer->name);
    g_free(renewer);
}

void renewer_add(const struct kafka_settings *settings, rd_kafka_t *client)
{
    if (!settings->token_command && !settings->token_file)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    struct renewer *renewer = find(settings) ?: start(settings);

    renewer->clients = g_slist_prepend(renewer->clients, client);
    supply(client, renewer);
}

/* Returns the client's renewer if that has no other. */
static struct renewer *take_out(rd_kafka_t *client)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    for (GSList *link = renewers; link; link = link->next) {
        struct renewer *renewer = link->data;

        renewer->clients = g_slist_remove(renewer->clients, client);
        if (!renewer->clients) {
            renewers = g_slist_delete_link(renewers, link);
            return renewer;
        }
    }
    return NULL;
}

void renewer_remove(rd_kafka_t *client)
{
    struct renewer *unused = take_out(client);

    g_clear_pointer(&unused, stop);
}

bool renewer_is_failing(const struct kafka_settings *settings, struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const struct renewer *renewer = find(settings);

    if (!renewer || renewer->failure.kind == ERROR_NONE)
        return false;
    *err = renewer->failure;
    return true;
}
