/* Tells which event numbers no open transaction can still commit. Pure; the keeper's thread owns the finder.
 *
 * A transaction that draws a number holds a lock on the sequence until it ends, and is called a holder. So a
 * number that was drawn by some moment can only belong to a holder of that moment, or to one that has ended.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define HORIZON_UNKNOWN INT64_MIN

enum {
    HORIZON_MAX_LONG = 16,
    HORIZON_LONG_MS =
        1000, /* after this long a holder is named in the horizon, and gaps sleep until it ends */
};

/* Every number up to `number` is committed, void, or held by one of the long transactions. */
struct horizon {
    int64_t number;
    int long_count;
    int64_t long_ids[HORIZON_MAX_LONG];
};

struct holder {
    char name[48];    /* tells it from other holders, even before it has an id */
    int64_t id;       /* of its transaction; 0 until that has written something */
    bool is_prepared; /* by PREPARE TRANSACTION, which gives it another name without ending it */
};

struct horizon_finder {
    struct horizon horizon;
    int64_t next_number; /* the horizon as soon as `awaited` have ended */
    int64_t next_ms;     /* when that was seen */
    GArray *awaited;     /* of holders */
};

void horizon_finder_init(struct horizon_finder *finder);
void horizon_finder_destroy(struct horizon_finder *finder);

/* Forgets all, as the server has restarted or the sequence may have gone back. */
void horizon_finder_reset(struct horizon_finder *finder);

/* Takes the last number drawn, and the holders as they were seen after that was read. */
void horizon_observe(struct horizon_finder *finder, int64_t last_number, const GArray *holders,
                     int64_t now_ms);

bool horizon_equal(const struct horizon *one, const struct horizon *other);
