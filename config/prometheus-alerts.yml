# Alert rules for Prometheus. They expect one job for each configuration; if your jobs' names do not
# contain "outbox", change the selector in OutboxDown.
groups:
  - name: outbox
    rules:
      - alert: OutboxDown
        expr: max by (job) (up{job=~".*outbox.*"}) == 0 or absent(up{job=~".*outbox.*"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No instance of the outbox publisher answers
          description: Events are safe in the table, but nothing sends them.

      - alert: OutboxNotReady
        expr: outbox_ready == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is not ready{{ with $labels.outbox }} for {{ . }}{{ end }}"
          description: It cannot reach PostgreSQL or Kafka, or a worker is stuck. Its /readyz says which.

      - alert: OutboxTableUnreadable
        expr: max by (job, outbox) (outbox_table_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No instance can read the table of {{ or $labels.outbox $labels.job }}
          description: The alerts on the table cannot fire meanwhile. Run `outbox check`.

      - alert: OutboxEventsFailed
        expr: max by (job, outbox) (outbox_table_failed_events) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Failed events in {{ or $labels.outbox $labels.job }}: {{ $value }}"
          description: Run `outbox list --status failed`, mend the cause, and then `outbox retry` or `outbox cancel`.

      - alert: OutboxEventsOld
        expr: max by (job, outbox) (outbox_table_oldest_due_age_seconds) > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The oldest due event of {{ or $labels.outbox $labels.job }} has waited {{ $value | humanizeDuration }}
          description: Run `outbox status`, which names what it waits for.

      - alert: OutboxPartitionsUnowned
        expr: min by (job, outbox) (outbox_table_unowned_partitions) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Partitions of {{ or $labels.outbox $labels.job }} without an owner: {{ $value }}"
          description: Their events are not being sent. Check that an instance runs with publisher.enabled.

      - alert: OutboxLeasesLost
        expr: increase(outbox_lost_leases_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} lost a lease{{ with $labels.outbox }} of {{ . }}{{ end }}"
          description: It was silent for longer than publisher.lease, or PostgreSQL failed over. Events may have been sent twice.

      - alert: OutboxReloadRefused
        expr: outbox_reload_refused == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refuses its new configuration or secret"
          description: The old one is still at work, but a restart would fail. `outbox status` gives the cause.

      - alert: OutboxPaused
        expr: max by (job, outbox) (outbox_table_pauses) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: A pause of {{ or $labels.outbox $labels.job }} has lasted an hour
          description: "`outbox status` shows who paused and why; `outbox resume` ends it."

      # This one warns early, and names the destination; OutboxEventsOld follows if it lasts.
      - alert: OutboxDestinationBehind
        expr: >-
          max by (job, outbox, destination) (outbox_destination_oldest_due_age_seconds) > 120
          unless max by (job, outbox, destination) (outbox_destination_paused) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: Events of {{ or $labels.outbox $labels.job }} have waited {{ $value | humanizeDuration }} for {{ $labels.destination }}
          description: Run `outbox status`, which gives the destination's last error.

      - alert: OutboxDestinationFailing
        expr: >-
          sum by (job, outbox, destination) (rate(outbox_destination_failed_attempts_total[5m]))
          > 0.1 * sum by (job, outbox, destination) (rate(outbox_destination_published_events_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Attempts of {{ or $labels.outbox $labels.job }} keep failing at {{ $labels.destination }}
          description: More than one fails for every ten that succeed. Run `outbox status` for the last error.

      # A destination's series may begin above zero, which increase() does not see.
      - alert: OutboxEventsDeadLettered
        expr: >-
          count by (job, outbox, destination) (
            increase(outbox_destination_dead_lettered_events_total[15m]) > 0
            or (outbox_destination_dead_lettered_events_total > 0
                unless last_over_time(outbox_destination_dead_lettered_events_total[1h] offset 15m)))
        labels: { severity: warning }
        annotations:
          summary: Events of {{ or $labels.outbox $labels.job }} for {{ $labels.destination }} went to a dead-letter topic
          description: They count as processed. `outbox list --status dead-lettered` shows them.

      - alert: OutboxSpansDropped
        expr: rate(outbox_dropped_spans_total[5m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} drops spans"
          description: Its collector is slow or away, as its log says. Events are not affected.
