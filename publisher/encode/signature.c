#include "encode/signature.h"

#include <glib.h>
#include <string.h>

#define SECRET_PREFIX "whsec_"

enum {
    SHA256_BYTES = 32
};

static guchar *decode_secret(const char *secret, gsize *size)
{
    const char *start = secret + (g_str_has_prefix(secret, SECRET_PREFIX) ? strlen(SECRET_PREFIX) : 0);
    size_t digits = strspn(start, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/");

    if (digits == 0 || digits % 4 == 1 || start[digits + strspn(start + digits, "=")])
        return NULL;

    /* GLib drops a last group that is not padded. */
    g_autofree char *padded = g_strdup_printf("%.*s%.*s", (int)digits, start, (int)(-digits % 4), "==");
    return g_base64_decode(padded, size);
}

bool signature_secret_is_valid(const char *secret)
{
    gsize size;
    g_autofree guchar *key = decode_secret(secret, &size);

    return key != NULL;
}

char *signature_make(const char *secret, const char *id, const char *timestamp, const char *body, size_t size)
{
    gsize key_size;
    g_autofree guchar *key = decode_secret(secret, &key_size);

    if (!key)
        return NULL;

    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, key, key_size);
    g_autofree char *prefix = g_strconcat(id, ".", timestamp, ".", NULL);
    guint8 digest[SHA256_BYTES];
    gsize digest_size = sizeof digest;

    g_hmac_update(hmac, (const guchar *)prefix, -1);
    g_hmac_update(hmac, (const guchar *)body, (gssize)size);
    g_hmac_get_digest(hmac, digest, &digest_size);

    g_autofree char *encoded = g_base64_encode(digest, digest_size);
    return g_strconcat("v1,", encoded, NULL);
}
