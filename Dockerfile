# Debian 13, because its librdkafka can log in to Kafka 4 with SCRAM and Debian 12's cannot.
FROM debian:13-slim AS build
WORKDIR /source
COPY scripts/setup scripts/common.sh scripts/
RUN scripts/setup
COPY . .
RUN cmake -S . -B build -DBUILD_TESTING=OFF && cmake --build build --parallel "$(nproc)" && strip build/outbox

FROM debian:13-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libconfig11 libcurl4t64 libglib2.0-0t64 \
        libjansson4 libmicrohttpd12t64 libpq5 librdkafka1 libxxhash0 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/build/outbox /usr/local/bin/outbox
USER 65534:65534
ENTRYPOINT ["outbox"]
CMD ["run"]
