#include "instance/sinks.h"

#include "sink/http/http.h"
#include "sink/kafka/kafka.h"
#include "sink/shared.h"

struct sinks {
    const struct common *common;
    struct waker *waker;
    struct sink *kafka[2][2]; /* by delivery mode, and by whether it is the single one */
    struct sink *http;
    GPtrArray *open;
};

static void close_sink(void *sink)
{
    ((struct sink *)sink)->close(sink);
}

struct sinks *sinks_new(const struct common *common, struct waker *waker)
{
    struct sinks *sinks = g_new(struct sinks, 1);

    *sinks = (struct sinks){common, waker, .http = http_sink_open(waker),
                            .open = g_ptr_array_new_with_free_func(close_sink)};
    g_ptr_array_add(sinks->open, sinks->http);
    return sinks;
}

void sinks_free(struct sinks *sinks)
{
    g_ptr_array_unref(sinks->open);
    g_free(sinks);
}

static struct sink *lend_kafka(struct sinks *sinks, enum delivery_mode delivery, bool single,
                               const char *deployment)
{
    const struct kafka_sink_options options = {sinks->common->settings, sinks->common->cluster, sinks->waker,
                                               delivery, single};
    struct sink **sink = &sinks->kafka[delivery][single];

    if (!options.cluster)
        return NULL;
    if (!*sink)
        g_ptr_array_add(sinks->open, *sink = kafka_sink_open(&options, deployment));
    return shared_sink_open(*sink);
}

void sinks_lend(struct sinks *sinks, enum delivery_mode delivery, const char *deployment,
                struct sink *own[SINK_COUNT])
{
    own[SINK_KAFKA] = lend_kafka(sinks, delivery, false, deployment);
    own[SINK_KAFKA_SINGLE] = lend_kafka(sinks, delivery, true, deployment);
    own[SINK_HTTP] = shared_sink_open(sinks->http);
}

void sinks_serve(struct sinks *sinks)
{
    for (guint i = 0; i < sinks->open->len; i++)
        shared_sink_serve(sinks->open->pdata[i]);
}
