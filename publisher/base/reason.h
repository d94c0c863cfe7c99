/* Why an HTTP request failed, in words. A response may quote the payload, so only the event's own row gets
 * the start of it. sql/ops/without_response.sql cuts it off in the database. Pure. */
#pragma once

/* Free either with g_free. */
char *reason_of_response(long status, const char *excerpt);

/* `text` is any reason, or a sentence that ends in one; NULL gives NULL. */
char *reason_without_response(const char *text);
