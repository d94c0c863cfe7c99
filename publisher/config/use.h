/* What a command may use. A setting outside all of these is used by every command. */
#pragma once

enum config_use {
    USES_DATABASE = 1 << 0, /* database.url, which must be set */
    USES_KAFKA = 1 << 1, /* kafka.brokers, which must be set unless a route has a url, and the properties */
    USES_HTTP = 1 << 2,  /* the routes' URLs and secrets, and the registry */
    USES_ADMIN = 1 << 3, /* the groups admin, alarm and tracing */
    USES_EVERYTHING = USES_DATABASE | USES_KAFKA | USES_HTTP | USES_ADMIN,
};
