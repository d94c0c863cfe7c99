/* Text files of the source tree that are compiled into the program. Any thread. */
#pragma once

struct embedded_file {
    const char *path; /* from the root of the source tree */
    const char *text;
};

/* Sorted by path, and ended by a NULL path. */
extern const struct embedded_file embedded_files[];

/* The file's text, or NULL if there is no such file. */
const char *embedded_text(const char *path);
