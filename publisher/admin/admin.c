#include "admin/admin.h"

#include "admin/api.h"
#include "admin/errand.h"
#include "admin/session.h"
#include "base/clock.h"
#include "base/embedded.h"
#include "base/log.h"
#include "base/text.h"
#include "metrics/exposition.h"
#include "ops/inspect/status.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum {
    API_CONNECTIONS = 3,
    API_LOCK_MS = 1000,
    METRICS_TIMEOUT_MS = 2000, /* so that a scrape is answered in its time while the table is locked */
    STATUS_KEPT_MS = 200,      /* /metrics is open, and must not be a way to keep the database busy */
};

/* What serves the requests under one configuration. Each request holds a reference. */
struct site {
    _Atomic int references;
    struct config *config;
    const struct settings *settings;
    struct ledger *ledger;
    struct readiness_check readiness;
    struct access *access;
    GPtrArray *api_pools;
    GPtrArray *monitors;

    GMutex lock; /* guards the rest, for all of a scrape */
    json_t *figures;
    int64_t figures_until_ms;
};

struct admin {
    struct http_server *server;
    GMutex lock; /* guards the pointer to the site */
    struct site *site;
};

static void serve_health(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    (void)site, (void)request;
    http_reply_text(reply, HTTP_OK, PLAIN_TEXT, "alive\n");
}

static void serve_readiness(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    struct error err = {0};

    (void)request;
    if (site->readiness.check(site->readiness.context, NULL, &err)) {
        http_reply_text(reply, HTTP_OK, PLAIN_TEXT, "ready\n");
        return;
    }
    g_autofree char *cause = text_printable(err.message);
    g_autofree char *text = g_strdup_printf("not ready: %s\n", cause);
    http_reply_text(reply, HTTP_UNAVAILABLE, PLAIN_TEXT, text);
}

static json_t *read_figures(struct db *db, const struct settings *outbox, const void *context G_GNUC_UNUSED,
                            struct error *err)
{
    json_t *figures = ops_figures(db, outbox, err);

    if (!figures)
        log_debug("cannot read the table for /metrics: %s", err->message);
    return figures;
}

static void serve_metrics(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    const struct errand errand = {.timeout_ms = METRICS_TIMEOUT_MS, .work = read_figures};
    g_autoptr(GHashTable) ready = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&site->lock);
    int64_t began_ms = clock_ms();
    struct error err = {0};

    (void)request;
    if (began_ms >= site->figures_until_ms) {
        json_decref(site->figures);
        site->figures = errand_run(&errand, site->monitors, &err);
        site->figures_until_ms = clock_ms() + MAX(STATUS_KEPT_MS, clock_ms() - began_ms);
    }
    bool are_all_ready = site->readiness.check(site->readiness.context, ready, &err);
    g_autofree char *text =
        metrics_render(site->ledger, site->figures, are_all_ready ? NULL : ready, site->settings->is_named);
    http_reply_text(reply, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
}

static bool reply_with_file(struct http_reply *reply, enum http_status status, const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    g_autofree char *name = g_strconcat("publisher/admin", path, NULL);
    const char *text = embedded_text(name);

    for (size_t i = 0; text && i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(path, types[i][0])) {
            http_reply_text(reply, status, types[i][1], text);
            return true;
        }
    return false;
}

/* The page's files hold no data, and the sign-in form needs them. */
static void serve_file(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    (void)site;
    if (!reply_with_file(reply, HTTP_OK, request->path))
        http_refuse(reply, HTTP_NOT_FOUND, "there is no such file", NULL);
}

/* For answers that hold nothing of an outbox. The API asks each outbox that it is about to touch. */
static bool recognise(struct site *site, const struct http_request *request, struct visitor *visitor,
                      struct http_reply *reply)
{
    return access_identify(site->access, request, visitor, reply) &&
           (!session_has_ended(visitor, site->api_pools) || access_refuse_stranger(reply));
}

/* A stranger gets the refusal's status with the page, which then shows the sign-in form or the reason. */
static void serve_page(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    struct visitor visitor;
    bool known = recognise(site, request, &visitor, reply);

    reply_with_file(reply, known ? HTTP_OK : reply->status, "/page/index.html");
}

static void serve_sign_in(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    if (access_check_origin(site->access, request, reply))
        access_sign_in(site->access, request, reply);
}

static void serve_sign_out(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    struct visitor visitor;

    if (!access_check_origin(site->access, request, reply))
        return;
    if (access_read_cookie(site->access, request, &visitor))
        session_sign_out(&visitor, site->api_pools, reply);
    else
        access_remove_cookie(reply);
}

/* Is answered while the database is away too, so that the page opens. */
static void serve_session(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    struct visitor visitor;

    if (recognise(site, request, &visitor, reply) && access_check_origin(site->access, request, reply))
        http_reply_json(reply, HTTP_OK,
                        json_pack("{s:s, s:b, s:s, s:f, s:b}", "name", visitor.name, "signed_in",
                                  visitor.method == ACCESS_COOKIE, "version", OUTBOX_VERSION,
                                  "max_age_seconds", (double)site->settings->alarm.max_age_ms / 1000,
                                  "several_outboxes", site->settings->is_named));
}

static void serve_api(struct site *site, const struct http_request *request, struct http_reply *reply)
{
    struct visitor visitor;

    if (access_identify(site->access, request, &visitor, reply) &&
        access_check_origin(site->access, request, reply))
        api_answer(site->settings, site->api_pools, &visitor, request, reply);
}

/* The first that matches applies. */
static const struct path {
    const char *pattern;
    const char *method; /* NULL: any */
    bool open;          /* served even where no way in is configured */
    void (*serve)(struct site *site, const struct http_request *request, struct http_reply *reply);
} paths[] = {
    {"/healthz", "GET", true, serve_health},      {"/readyz", "GET", true, serve_readiness},
    {"/metrics", "GET", true, serve_metrics},     {"/", "GET", false, serve_page},
    {"/page/*", "GET", false, serve_file},        {"/sign-in", "POST", false, serve_sign_in},
    {"/sign-out", "POST", false, serve_sign_out}, {"/api/session", "GET", false, serve_session},
    {"/api/*", NULL, false, serve_api},
};

static const struct path *find_path(const char *text)
{
    if (g_utf8_validate(text, -1, NULL))
        for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
            if (g_pattern_match_simple(paths[i].pattern, text))
                return &paths[i];
    return NULL;
}

static void site_unref(struct site *site)
{
    if (--site->references > 0)
        return;
    json_decref(site->figures);
    g_mutex_clear(&site->lock);
    g_ptr_array_unref(site->monitors);
    g_ptr_array_unref(site->api_pools);
    access_free(site->access);
    config_unref(site->config);
    g_free(site);
}

/* The settings must have passed admin_check. */
static struct site *site_new(struct config *config, GPtrArray *monitors, struct ledger *ledger,
                             struct readiness_check readiness)
{
    const struct settings *settings = config_settings(config);
    struct site *site = g_new(struct site, 1);

    *site = (struct site){
        .references = 1,
        .config = config_ref(config),
        .settings = settings,
        .ledger = ledger,
        .readiness = readiness,
        .access = access_new(&settings->admin, &(struct error){0}),
        .api_pools = pools_new(config_databases(config), "api", API_CONNECTIONS, API_LOCK_MS),
        .monitors = g_ptr_array_ref(monitors),
    };
    g_assert(site->access);
    return site;
}

static void handle(void *context, const struct http_request *request, struct http_reply *reply)
{
    struct admin *admin = context;
    const struct path *path = find_path(request->path);

    g_mutex_lock(&admin->lock);
    struct site *site = admin->site;

    site->references++;
    g_mutex_unlock(&admin->lock);
    if (!path)
        http_refuse(reply, HTTP_NOT_FOUND, "there is no such route", NULL);
    else if (!path->open && !access_is_on(site->access))
        http_refuse(reply, HTTP_NOT_FOUND, "the page and the API are off",
                    "set admin.token, or admin.email_header for a sign-in proxy");
    else if (!path->method || http_require_method(request, path->method, reply))
        path->serve(site, request, reply);
    site_unref(site);
}

bool admin_check(const struct admin_settings *settings, struct error *err)
{
    struct access *access = access_new(settings, err);
    bool is_sound = access != NULL;

    access_free(access);
    return is_sound;
}

struct admin *admin_start(struct config *config, GPtrArray *monitors, struct ledger *ledger,
                          struct readiness_check readiness, struct error *err)
{
    const struct admin_settings *settings = &config_settings(config)->admin;

    if (!admin_check(settings, err))
        return NULL;
    struct admin *admin = g_new0(struct admin, 1);

    admin->site = site_new(config, monitors, ledger, readiness);
    if (!(admin->server = http_server_start(settings->listen, handle, admin, err))) {
        admin_stop(admin);
        return NULL;
    }
    log_info("serving %s on %s",
             access_is_on(admin->site->access) ? "health, metrics and the page" : "health and metrics",
             settings->listen);
    return admin;
}

void admin_reload(struct admin *admin, struct config *config, GPtrArray *monitors)
{
    struct site *old = admin->site;
    struct site *site = site_new(config, monitors, old->ledger, old->readiness);

    g_mutex_lock(&admin->lock);
    admin->site = site;
    g_mutex_unlock(&admin->lock);
    site_unref(old);
}

void admin_stop(struct admin *admin)
{
    if (!admin)
        return;
    http_server_stop(admin->server);
    site_unref(admin->site);
    g_mutex_clear(&admin->lock);
    g_free(admin);
}
