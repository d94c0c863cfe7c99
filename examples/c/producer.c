/* Places an order for each line "ORDER TOTAL" of stdin, and prints the id of its event.
 *
 *   echo "order-42 19.99" | producer postgresql:///shop */
#include "database.h"

#include <stdlib.h>
#include <string.h>

static const char insert_order[] = "INSERT INTO orders (id, total) VALUES ($1, $2)";
static const char insert_event[] =
    "INSERT INTO outbox_messages (event_type, message_key, payload) "
    "SELECT 'order.created', id, jsonb_build_object('order', id, 'total', total) FROM orders WHERE id = $1 "
    "RETURNING id";

/* The order and its event commit together, or neither does. */
static bool place_order(PGconn *db, const char *order, const char *total, char event_id[ANSWER_SIZE])
{
    const char *values[] = {order, total};

    return run(db, "BEGIN") &&
           succeeded(db, PQexecParams(db, insert_order, 2, NULL, values, NULL, NULL, 0), NULL) &&
           succeeded(db, PQexecParams(db, insert_event, 1, NULL, values, NULL, NULL, 0), event_id) &&
           run(db, "COMMIT");
}

static bool take_line(PGconn *db, char *line)
{
    const char *spaces = " \t\r\n";
    char *rest = NULL;
    const char *order = strtok_r(line, spaces, &rest);
    const char *total = strtok_r(NULL, spaces, &rest);
    char event_id[ANSWER_SIZE] = "";

    if (!order)
        return true;
    if (!total || strtok_r(NULL, spaces, &rest)) {
        fputs("a line must be \"ORDER TOTAL\"\n", stderr);
        return false;
    }
    return place_order(db, order, total, event_id) && puts(event_id) >= 0 && fflush(stdout) == 0;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: producer DATABASE_URL\n", stderr);
        return 2;
    }

    PGconn *db = connect_to(argv[1]);
    bool fine = db != NULL;
    char *line = NULL;
    size_t size = 0;

    while (fine && getline(&line, &size, stdin) >= 0)
        fine = take_line(db, line);
    free(line);
    PQfinish(db);
    return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
