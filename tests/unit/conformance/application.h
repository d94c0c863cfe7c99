/* What the cases need besides a source: the application, the operator and the keeper. Each kind of source has
 * one file that gives these, and is linked with cases.c. An event is named by its number. */
#pragma once

#include "base/settings.h"
#include "relay/source.h"

enum edit {
    EDIT_RETRY,
    EDIT_CANCEL,
    EDIT_DELETE,
    EDIT_PAYLOAD,
    EDIT_TYPE,
};

struct stored {
    enum event_status status;
    int attempts;
    bool is_leased;
};

/* Begins with no events, and no transactions. The settings outlive the source. */
struct source *application_open(struct settings *settings);
void application_close(void);

/* Returns the id that a horizon has for it. At most two are open. Transaction 0 commits at once. */
int64_t application_begin(void);
void application_end(int64_t transaction, bool commits);

/* Of type "a", with the partition's `key`-th key. Partitions 0 and 1 exist. */
int64_t application_insert(int64_t transaction, int partition, int key, int delay_ms);
void application_lock(int64_t transaction, int64_t number);
void application_edit(int64_t number, enum edit edit);
struct stored application_read(int64_t number);

void application_pause(const char *destination);
void application_pass_time(int ms);

/* Ends the partition's lease, and gives a new one. */
struct lease application_grant(int partition);
