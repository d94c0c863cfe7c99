/* Prints to stdout what is made from the command table and the option table. It runs during the build. */
#pragma once

#include "config/option.h"

void describe_man_page(void);
void describe_bash_completion(void);
void describe_zsh_completion(void);
void describe_fish_completion(void);

/* The part of docs/configuration.md from "## Reference" on. */
void describe_reference(void);

/* The default as the file would give it, with its note; empty if there is none. Free both with g_free. */
char *describe_default(const struct option *option);
char *describe_refusal(const char *allowed, const char *refused);
