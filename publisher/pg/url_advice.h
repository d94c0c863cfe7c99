/* Turns the URL of another client, such as Prisma, SQLAlchemy or JDBC, into libpq's. Any thread. */
#pragma once

#include <stdbool.h>

/* Free both with g_free. Neither holds a password. */
struct url_advice {
    char *url;  /* with PASSWORD in the place of each password */
    char *hint; /* that URL, and what became of the rest */
};

/* False unless it is certain which part of `url` is the password. */
bool url_advise(const char *url, struct url_advice *advice);
