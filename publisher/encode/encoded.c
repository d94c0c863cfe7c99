#include "encode/encoded.h"

#include <string.h>

static const char *keep(char **room, const char *bytes, size_t size)
{
    char *copy = *room;

    *room = mempcpy(copy, bytes, size);
    *(*room)++ = '\0';
    return copy;
}

struct encoded *encoded_new(const struct message *message, const struct event *event,
                            enum key_format key_format)
{
    const struct message_header *headers = (const struct message_header *)message->headers->data;
    guint count = message->headers->len;
    bool wraps = message->value != event->value;
    size_t size = sizeof(struct encoded) + count * sizeof *headers + (wraps ? message->value_size + 1 : 0);

    for (guint i = 0; i < count; i++)
        size += strlen(headers[i].name) + 1 + headers[i].value_size + 1;
    struct encoded *encoded = g_malloc(size);
    char *room = (char *)&encoded->headers[count];

    *encoded = (struct encoded){wraps ? keep(&room, message->value, message->value_size) : event->value,
                                message->value_size, (int64_t)size, count, key_format};
    for (guint i = 0; i < count; i++) {
        encoded->headers[i].name = keep(&room, headers[i].name, strlen(headers[i].name));
        encoded->headers[i].value = keep(&room, headers[i].value, headers[i].value_size);
        encoded->headers[i].value_size = headers[i].value_size;
    }
    return encoded;
}
