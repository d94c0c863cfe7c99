/* librdkafka's built-in broker as a process, for the demo and for tests without Java.
 *
 * It prints its address, creates a topic for each line "PARTITIONS NAME" on standard input and prints the
 * outcome, and exits at the end of that input. */

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool answer(const char *line)
{
    return puts(line) >= 0 && fflush(stdout) == 0;
}

static void serve(rd_kafka_mock_cluster_t *cluster)
{
    char line[512];
    bool open = answer(rd_kafka_mock_cluster_bootstraps(cluster));

    while (open && fgets(line, sizeof line, stdin)) {
        char *name;
        int partitions = (int)strtol(line, &name, 10);

        name += strspn(name, " ");
        name[strcspn(name, "\n")] = '\0';
        open = answer(rd_kafka_err2str(rd_kafka_mock_topic_create(cluster, name, partitions, 1)));
    }
}

int main(void)
{
    char reason[256] = "the broker could not listen";
    rd_kafka_conf_t *conf = rd_kafka_conf_new();

    rd_kafka_conf_set(conf, "log_level", "3", NULL, 0);
    rd_kafka_t *host = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
    rd_kafka_mock_cluster_t *cluster = host ? rd_kafka_mock_cluster_new(host, 1) : NULL;

    if (!cluster) {
        fprintf(stderr, "embedded_broker: %s\n", reason);
        return 1;
    }
    serve(cluster);
    rd_kafka_mock_cluster_destroy(cluster);
    rd_kafka_destroy(host);
    return 0;
}
