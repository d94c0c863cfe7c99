# For `promtool test rules`.
rule_files: [../../config/prometheus-alerts.yml]

tests:
  - name: a held stream on a table with two instances, one of which then loses the broker
    interval: 1m
    input_series:
      - { series: 'up{job="outbox", instance="a"}', values: 1x20 }
      - { series: 'up{job="outbox", instance="b"}', values: 1x20 }
      - { series: 'outbox_ready{job="outbox", instance="a"}', values: 1x20 }
      - { series: 'outbox_ready{job="outbox", instance="b"}', values: 1x10 0x10 }
      - { series: 'outbox_table_failed_events{job="outbox", instance="a"}', values: 0 0 1x18 }
      - { series: 'outbox_table_failed_events{job="outbox", instance="b"}', values: 0 0 1x18 }
      - { series: 'outbox_table_oldest_due_age_seconds{job="outbox", instance="a"}', values: 0 0+60x19 }
      - { series: 'outbox_table_oldest_due_age_seconds{job="outbox", instance="b"}', values: 0 0+60x19 }
    promql_expr_test:
      - { eval_time: 1m, expr: ALERTS, exp_samples: [] }
      - eval_time: 15m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="OutboxEventsFailed"}', value: 1 }
          - { labels: '{alertname="OutboxEventsOld"}', value: 1 }
          - { labels: '{alertname="OutboxNotReady", instance="b"}', value: 1 }

  - name: one instance down is no alert, but both are
    interval: 1m
    input_series:
      - { series: 'up{job="outbox", instance="a"}', values: 0x20 }
      - { series: 'up{job="outbox", instance="b"}', values: 1x10 0x10 }
    promql_expr_test:
      - { eval_time: 10m, expr: ALERTS, exp_samples: [] }
      - eval_time: 15m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples: [{ labels: '{alertname="OutboxDown"}', value: 1 }]

  - name: each of several outboxes has its own alerts
    interval: 1m
    input_series:
      - { series: 'up{job="outbox", instance="a"}', values: 1x20 }
      - { series: 'outbox_table_up{job="outbox", instance="a", outbox="shop"}', values: 1x20 }
      - { series: 'outbox_table_up{job="outbox", instance="a", outbox="billing"}', values: 0x20 }
    alert_rule_test:
      - eval_time: 10m
        alertname: OutboxTableUnreadable
        exp_alerts:
          - exp_labels: { job: outbox, outbox: billing, severity: critical }
            exp_annotations:
              summary: No instance can read the table of billing
              description: The alerts on the table cannot fire meanwhile. Run `outbox check`.

  - name: a destination that is behind is named once, unless it is paused
    interval: 1m
    input_series:
      - { series: 'outbox_destination_oldest_due_age_seconds{job="outbox", instance="a", destination="erp"}', values: 0+60x10 }
      - { series: 'outbox_destination_oldest_due_age_seconds{job="outbox", instance="b", destination="erp"}', values: 0+60x10 }
      - { series: 'outbox_destination_oldest_due_age_seconds{job="outbox", instance="a", destination="audit"}', values: 0+60x10 }
      - { series: 'outbox_destination_oldest_due_age_seconds{job="outbox", instance="a", destination="orders"}', values: 1x10 }
      - { series: 'outbox_destination_paused{job="outbox", instance="a", destination="erp"}', values: 0x10 }
      - { series: 'outbox_destination_paused{job="outbox", instance="a", destination="audit"}', values: 1x10 }
    alert_rule_test:
      - eval_time: 5m
        alertname: OutboxDestinationBehind
        exp_alerts:
          - exp_labels: { job: outbox, destination: erp, severity: warning }
            exp_annotations:
              summary: Events of outbox have waited 5m 0s for erp
              description: Run `outbox status`, which gives the destination's last error.

  - name: many failed attempts, dead letters (also a series' first) and dropped spans
    interval: 1m
    input_series:
      - { series: 'up{job="outbox", instance="a"}', values: 1x60 }
      - { series: 'outbox_dropped_spans_total{job="outbox", instance="a"}', values: 0+5x20 100x40 }
      - { series: 'outbox_destination_published_events_total{job="outbox", instance="a", destination="erp"}', values: 0+100x60 }
      - { series: 'outbox_destination_failed_attempts_total{job="outbox", instance="a", destination="erp"}', values: 0+20x20 400x40 }
      - { series: 'outbox_destination_published_events_total{job="outbox", instance="a", destination="orders"}', values: 0+100x60 }
      - { series: 'outbox_destination_failed_attempts_total{job="outbox", instance="a", destination="orders"}', values: 0+2x60 }
      - { series: 'outbox_destination_dead_lettered_events_total{job="outbox", instance="a", destination="erp"}', values: 0x10 1x50 }
      - { series: 'outbox_destination_dead_lettered_events_total{job="outbox", instance="a", destination="audit"}', values: _x10 1x50 }
      - { series: 'outbox_destination_dead_lettered_events_total{job="outbox", instance="a", destination="orders"}', values: 0x60 }
    promql_expr_test:
      - { eval_time: 5m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 20m
        expr: count by (alertname, destination) (ALERTS{alertstate="firing"})
        exp_samples:
          - { labels: '{alertname="OutboxDestinationFailing", destination="erp"}', value: 1 }
          - { labels: '{alertname="OutboxEventsDeadLettered", destination="erp"}', value: 1 }
          - { labels: '{alertname="OutboxEventsDeadLettered", destination="audit"}', value: 1 }
          - { labels: '{alertname="OutboxSpansDropped"}', value: 1 }
      - { eval_time: 40m, expr: ALERTS, exp_samples: [] }
