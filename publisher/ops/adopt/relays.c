#include "ops/adopt/relays.h"

#include "ops/adopt/vocabulary.h"

static const struct relay relays[] = {
    {
        .name = "goharvest",
        .shape = "kafkatopic kafkakey kafkavalue leaderid",
        .deletes_sent = true,
    },
    {
        .name = "Spring Modulith",
        .shape = "listenerid eventtype serializedevent publicationdate completiondate",
        .settings = {[ROLE_CREATED_AT] = "publication_date"},
        .statuses = "PUBLISHED PROCESSING RESUBMITTED COMPLETED FAILED",
        .question =
            "Spring Modulith completes a row itself once its listener has run, and the publisher does not "
            "send a completed row. If the listeners are to go on running, set database.copy_from to this "
            "table and database.table to a new one, and keep only id, event_type, payload and created_at "
            "here. Then, or if they are not, delete this comment.",
    },
    {
        .name = "namastack outbox",
        .shape = "status recordkey recordtype payload completedat nextretryat",
        .statuses = "NEW COMPLETED FAILED",
    },
    {
        .name = "Watermill",
        .shape = "offset uuid payload metadata",
        .settings = {[ROLE_HEADERS] = "metadata"},
        .header_column = "uuid",
        .header = "_watermill_message_uuid",
        .progress = "Watermill leaves sent rows as they are, and keeps its place in a table of offsets. "
                    "The envelopes of its forwarder are sent as they are, not unwrapped.",
    },
    {
        .name = "KafkaFlow's outbox",
        .shape = "sequenceid topicname partition messagekey messageheaders messagebody",
        .deletes_sent = true,
        .question = "KafkaFlow stores each header's value in base64, and the publisher sends it so, without "
                    "decoding it. It also places each event by its key, whatever the column partition says. "
                    "If your consumers can take both, delete this comment.",
    },
    {
        .name = "Eventuate Tram",
        .shape = "id destination headers payload published",
        .key_member = "headers->PARTITION_ID",
        .question =
            "Eventuate's CDC service wraps payload and headers in one JSON value; the publisher sends "
            "the payload as the value, and the headers as headers. And unless that service polls, it "
            "leaves published at 0, so set it to 1 in the rows that were sent, or they are sent "
            "again. When both are seen to, delete this comment.",
    },
};

const struct relay *relay_of(const struct table *table)
{
    static const struct relay unknown = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(relays); i++)
        if (vocabulary_has_columns(table, relays[i].shape))
            return &relays[i];
    return &unknown;
}

char **relay_shapes(void)
{
    char **shapes = g_new0(char *, G_N_ELEMENTS(relays) + 1);

    for (size_t i = 0; i < G_N_ELEMENTS(relays); i++)
        shapes[i] = g_strdup(relays[i].shape);
    return shapes;
}
