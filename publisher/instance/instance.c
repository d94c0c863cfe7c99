#include "instance/instance.h"

#include "instance/crew.h"
#include "sink/registry/cache.h"
#include "store/outboxes.h"

G_STATIC_ASSERT((int)CREW_GRACE_MS < (int)INSTANCE_GRACE_MS);

struct instance {
    struct common common;
    GPtrArray *crews;
};

static void for_each_crew(struct instance *instance, void (*act)(struct crew *crew))
{
    for (guint i = 0; i < instance->crews->len; i++)
        act(instance->crews->pdata[i]);
}

static void wake_workers(void *instance)
{
    for_each_crew(instance, crew_wake_workers);
}

static void instance_free(struct instance *instance)
{
    cluster_close(instance->common.cluster);
    registry_close(instance->common.registry);
    for_each_crew(instance, crew_free);
    tracer_stop(instance->common.tracer);
    g_ptr_array_unref(instance->crews);
    g_mutex_clear(&instance->common.lock);
    g_free(instance);
}

static void open_registry(struct instance *instance, const GPtrArray *databases)
{
    struct common *common = &instance->common;

    common->registry = registry_open(&common->settings->registry, wake_workers, instance);
    for (guint i = 0; i < databases->len; i++) {
        const GPtrArray *entries = databases->pdata[i];

        for (guint j = 0; j < entries->len; j++)
            registry_expect(common->registry, entries->pdata[j]);
    }
}

struct instance *instance_start(const GPtrArray *databases, struct ledger *ledger, struct error *err)
{
    struct instance *instance = g_new(struct instance, 1);
    const struct settings *settings = ((const GPtrArray *)databases->pdata[0])->pdata[0];

    *instance = (struct instance){.common = {settings, ledger}, .crews = g_ptr_array_new()};
    for (guint i = 0; i < databases->len; i++)
        g_ptr_array_add(instance->crews, crew_new(databases->pdata[i], &instance->common));
    if (settings->kafka.brokers &&
        !(instance->common.cluster = cluster_open(settings, wake_workers, instance, err))) {
        instance_free(instance);
        return NULL;
    }
    instance->common.tracer = tracer_start(&settings->tracing, ledger);
    if (settings->registry.url)
        open_registry(instance, databases);
    for_each_crew(instance, crew_start);
    return instance;
}

GPtrArray *instance_list(struct instance *instance, struct error *doubt)
{
    GPtrArray *outboxes = g_ptr_array_new_with_free_func((GDestroyNotify)outbox_unref);

    doubt->kind = ERROR_NONE;
    for (guint i = 0; i < instance->crews->len; i++)
        crew_list(instance->crews->pdata[i], outboxes, doubt);
    return outboxes;
}

bool instance_is_ready(struct instance *instance, GHashTable *ready, struct error *err)
{
    g_autoptr(GPtrArray) outboxes = instance_list(instance, err);

    if (outboxes->len == 0 && err->kind == ERROR_NONE)
        return outboxes_none_found(err);
    for (guint i = 0; i < outboxes->len; i++) {
        const struct outbox *outbox = outboxes->pdata[i];
        struct error why;
        bool is_ready = outbox_is_ready(outbox, &why);

        if (is_ready && ready)
            g_hash_table_add(ready, g_strdup(outbox->settings->name));
        if (!is_ready && err->kind == ERROR_NONE) {
            *err = why;
            error_name_outbox(err, settings_label(outbox->settings));
        }
    }
    return err->kind == ERROR_NONE;
}

void instance_warn(struct instance *instance, const struct error *warning)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&instance->common.lock);

    instance->common.warning = *warning;
}

void instance_hurry(struct instance *instance)
{
    g_autoptr(GPtrArray) outboxes = instance_list(instance, &(struct error){0});

    for (guint i = 0; i < outboxes->len; i++)
        board_wake(((struct outbox *)outboxes->pdata[i])->board, BOARD_KEEPER);
}

void instance_stop(struct instance *instance)
{
    if (!instance)
        return;
    for_each_crew(instance, crew_stop);
    for_each_crew(instance, crew_join);
    instance_free(instance);
}
