/* The command table, in the order of the help. Whoever includes it defines COMMAND(name). */

/* Setting up */
COMMAND(init)
COMMAND(migrate)
COMMAND(check)
COMMAND(uninstall)

/* Publishing */
COMMAND(run)
COMMAND(purge)

/* Looking */
COMMAND(status)
COMMAND(list)
COMMAND(trace)
COMMAND(route)
COMMAND(reconcile)

/* Mending */
COMMAND(retry)
COMMAND(cancel)
COMMAND(replay)
COMMAND(erase)
COMMAND(pause)
COMMAND(resume)

/* Measuring */
COMMAND(tune)
