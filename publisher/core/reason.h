/* Why an HTTP request failed, in words. The table and the operator get the start of the response. The log
 * does not, as a response may quote the payload. Pure. */
#pragma once

/* Free either with g_free. */
char *reason_of_response(long status, const char *excerpt);

/* `text` is any reason, or a sentence that ends in one; NULL gives NULL. */
char *reason_without_response(const char *text);
