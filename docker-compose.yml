# A playground: `docker compose up --scale publisher=3` shows orders flowing from PostgreSQL to Redpanda.
# It publishes no port and keeps no data.
name: outbox

x-outbox: &outbox
  build: .
  environment:
    OUTBOX_DATABASE_URL: postgresql://shop:shop@postgres/shop
    OUTBOX_KAFKA_BROKERS: redpanda:9092
    OUTBOX_KAFKA_DEFAULT_TOPIC: orders

x-postgres-image: &postgres-image postgres:17
x-redpanda-image: &redpanda-image redpandadata/redpanda:v25.1.1

services:
  postgres:
    image: *postgres-image
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: shop
    healthcheck:
      # Over TCP, because the image's first, temporary server listens only on a socket.
      test: pg_isready --host 127.0.0.1 --username shop
      interval: 1s
      retries: 60

  redpanda:
    image: *redpanda-image
    command:
      - redpanda
      - start
      - --mode=dev-container
      - --smp=1
      - --kafka-addr=0.0.0.0:9092
      - --advertise-kafka-addr=redpanda:9092
    healthcheck:
      test: rpk cluster health | grep -q 'Healthy:.*true'
      interval: 1s
      retries: 60

  topic:
    image: *redpanda-image
    entrypoint: [sh, -c]
    command: ["rpk topic describe orders >/dev/null 2>&1 || rpk topic create orders --partitions 6"]
    environment: &rpk
      RPK_BROKERS: redpanda:9092
    depends_on:
      redpanda: { condition: service_healthy }

  migrate:
    <<: *outbox
    command: migrate
    depends_on:
      postgres: { condition: service_healthy }

  publisher:
    <<: *outbox
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      migrate: { condition: service_completed_successfully }
      topic: { condition: service_completed_successfully }

  writer:
    image: *postgres-image
    init: true
    entrypoint: [psql, "postgresql://shop:shop@postgres/shop", --quiet, --set=ON_ERROR_STOP=1]
    command:
      - --command=CREATE TABLE IF NOT EXISTS orders (id serial PRIMARY KEY, total integer NOT NULL)
      - >-
        --command=DO 'BEGIN LOOP
        WITH placed AS (INSERT INTO orders (total) VALUES (1 + random() * 99) RETURNING *)
        INSERT INTO outbox_messages (event_type, message_key, payload)
        SELECT ''order.created'', ''order-'' || id, to_jsonb(placed) FROM placed;
        COMMIT; PERFORM pg_sleep(1); END LOOP; END'
    stop_signal: SIGINT
    depends_on:
      migrate: { condition: service_completed_successfully }

  consumer:
    image: *redpanda-image
    entrypoint: [rpk, topic, consume, orders, '--format=%k %v\n']
    environment: *rpk
    depends_on:
      topic: { condition: service_completed_successfully }
