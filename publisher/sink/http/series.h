/* A series: deliveries of one route that go in one request, or, once that has failed or is too large, in
 * several, one after the other. Without a `batch` it is one delivery. No I/O; one thread owns each. */
#pragma once

#include "sink/http/request.h"

struct series;

/* Appends to `packed` the series for a run of deliveries, in which those of a stream stand together. */
void series_pack(const GPtrArray *run, GPtrArray *packed);

/* Touches no delivery. Takes a series, or NULL. */
void series_free(void *series);

/* Each of the following appends to `finished` the deliveries that it gives a verdict, and forgets them. */

/* The next request, which the series owns until it is judged; NULL once every delivery has its verdict. */
struct post *series_next(struct series *series, GPtrArray *finished);

/* Learns from the end of that request, and frees it. */
void series_judge(struct series *series, CURLcode result, GPtrArray *finished);

/* Ends the deliveries that are in no request under way, at no cost to them. No further request follows. */
void series_abandon(struct series *series, enum verdict verdict, const char *reason, GPtrArray *finished);
