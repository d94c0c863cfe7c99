/* The command table, in the order of the help. Whoever includes it defines COMMAND(name). */

/* Setting up */
COMMAND(migrate)

/* Publishing */

/* Looking */

/* Mending */

/* Measuring */
