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
