/* The thread that purges and audits each outbox of a database whose partition 0 the instance owns. */
#pragma once

#include "instance/desk.h"

#include <pthread.h>

/* `entries` are the database's. The thread ends once the desk is closed, and every outbox has stopped. */
pthread_t janitor_start(struct desk *desk, const GPtrArray *entries);
