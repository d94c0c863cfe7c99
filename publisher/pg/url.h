/* Checks a connection string before libpq's own errors can quote the password in it. Any thread. */
#pragma once

#include "base/error.h"

MUST_CHECK bool url_check(const char *url, struct error *err);

/* Free both with g_free. Neither holds a password. */
struct url_advice {
    char *url;  /* with PASSWORD in the place of each password */
    char *hint; /* that URL, and what became of the rest */
};

/* Turns the URL of another client, such as Prisma, SQLAlchemy or JDBC, into libpq's. False unless it is
 * certain which part of `url` is the password. */
bool url_advise(const char *url, struct url_advice *advice);
