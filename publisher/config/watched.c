/* Notices when a file that the settings depend on has another content, however it was replaced. */
#include "config/config.h"

#include "config/loading.h"

#include <xxhash.h>

/* 0 for what cannot be read. A pipe is left alone, as reading would block or empty it. */
static uint64_t digest_of(const char *path)
{
    g_autofree char *content = NULL;
    gsize size = 0;

    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &content, &size, NULL))
        return 0;
    return XXH3_64bits(content, size);
}

void watched_add(struct config *config, const char *path)
{
    if (!g_hash_table_contains(config->inputs->digests, path))
        g_hash_table_insert(config->inputs->digests, g_strdup(path),
                            g_memdup2(&(uint64_t){digest_of(path)}, sizeof(uint64_t)));
}

const char *config_changed_file(const struct config *config)
{
    GHashTableIter iterator;
    void *path;
    void *digest;

    g_hash_table_iter_init(&iterator, config->inputs->digests);
    while (g_hash_table_iter_next(&iterator, &path, &digest))
        if (digest_of(path) != *(const uint64_t *)digest)
            return path;
    return NULL;
}
