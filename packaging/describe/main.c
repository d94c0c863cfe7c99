#include "describe.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    void (*print)(void);
} documents[] = {
    {"outbox.1", describe_man_page},      {"outbox.bash", describe_bash_completion},
    {"_outbox", describe_zsh_completion}, {"outbox.fish", describe_fish_completion},
    {"reference.md", describe_reference},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(documents); i++) {
        if (strcmp(argv[1], documents[i].name) == 0) {
            documents[i].print();
            return fflush(stdout) != 0 || ferror(stdout);
        }
    }
    (void)fputs("usage: describe outbox.1|outbox.bash|_outbox|outbox.fish|reference.md\n", stderr);
    return 2;
}
