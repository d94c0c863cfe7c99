/* Checks a connection string before libpq's own errors can quote the password in it. Any thread. */
#pragma once

#include "base/error.h"

MUST_CHECK bool url_check(const char *url, struct error *err);
