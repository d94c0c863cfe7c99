/* The command table, in the order of the help. Whoever includes it defines COMMAND(name). */

/* Setting up */

/* Publishing */

/* Looking */

/* Mending */

/* Measuring */

