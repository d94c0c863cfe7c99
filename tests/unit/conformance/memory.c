/* The application of the source in memory. */
#include "application.h"

#include "../memory/table.h"

static struct table table;

struct source *application_open(struct settings *settings)
{
    table_init(&table);
    return memory_source_open(&table, settings);
}

void application_close(void)
{
    table_destroy(&table);
}

int64_t application_begin(void)
{
    return table_begin(&table);
}

void application_end(int64_t transaction, bool commits)
{
    table_end(&table, transaction, commits);
}

int64_t application_insert(int64_t transaction, int partition, int key, int delay_ms)
{
    struct row *row = table_insert(&table, transaction, key * PARTITIONS + partition, "a");

    row->deliver_ms = table.now_ms + delay_ms;
    return row->number;
}

void application_lock(int64_t transaction, int64_t number)
{
    table_slot(&table, number)->row->locker = transaction;
}

void application_edit(int64_t number, enum edit edit)
{
    static const enum change changes[] = {CHANGE_RETRY, CHANGE_CANCEL, CHANGE_DELETE, CHANGE_PAYLOAD,
                                          CHANGE_TYPE};

    table_change(&table, table_slot(&table, number)->row, changes[edit]);
}

struct stored application_read(int64_t number)
{
    const struct row *row = table_slot(&table, number)->row;

    return (struct stored){row->of[WHOLE].status, row->of[WHOLE].attempts, row_is_leased(row)};
}

void application_pause(const char *destination)
{
    table.pause = destination;
}

void application_pass_time(int ms)
{
    table.now_ms += ms;
}

struct lease application_grant(int partition)
{
    return table_grant(&table, partition);
}
