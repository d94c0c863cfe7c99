/* Users' names and values as SQL. Pure; any thread; free the results with g_free.
 * What comes out holds no dollar sign, brace or line break, so it is as safe in a function's body or a
 * comment. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    SQL_NAME_BYTES = 63
};

char *sql_identifier(const char *name);
char *sql_qualified(const char *schema, const char *name);
char *sql_literal(const char *text);

/* A constant that names the relation. */
char *sql_regclass(const char *schema, const char *name);

/* The name in double quotes, as a user would type it and as sql_read_name reads it. Not for statements. */
char *sql_quoted(const char *name);

/* A name as a user wrote it. Without quotes it may mean what it says, or what SQL would fold it to. */
struct sql_name {
    char *exact;
    char *folded;
};

/* Reads a name, quoted or not, up to one of `separators` or the end, and moves `*text` there.
 * False if it is empty, or a quote is left open. */
bool sql_read_name(const char **text, const char *separators, struct sql_name *name);
void sql_name_clear(struct sql_name *name);

typedef struct sql_name sql_name;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sql_name, sql_name_clear)
