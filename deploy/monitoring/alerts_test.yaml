# Each alert stays quiet through what resembles its cause, and then fires on the cause itself.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - series: shortfleet_cache_bytes{instance="a"}
        values: 1x9 stale
      - series: shortfleet_cache_bytes{instance="b"}
        values: 1x19 stale
      - series: shortfleet_ready{instance="b"}
        values: 1x19 stale
    alert_rule_test:
      - {alertname: ShortfleetNoEdge, eval_time: 15m}
      - alertname: ShortfleetNoEdge
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No edge is ready, so no link redirects.
              runbook: docs/runbook.md#shortfleetnoedge

  - interval: 1m
    input_series:
      - series: shortfleet_ids_in_hand{instance="a"}
        values: 0x30
      - series: shortfleet_ready{instance="a"}
        values: 1x19 0x10
    alert_rule_test:
      - {alertname: ShortfleetNoWriter, eval_time: 19m}
      - alertname: ShortfleetNoWriter
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No writer is ready, so links cannot be made or changed.
              runbook: docs/runbook.md#shortfleetnowriter

  - interval: 1m
    input_series:
      - series: shortfleet_aggregator_lag_seconds{partition="0"}
        values: 1x9 stale _x3 1x9 stale
    alert_rule_test:
      - {alertname: ShortfleetNoAggregator, eval_time: 22m}
      - alertname: ShortfleetNoAggregator
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: No aggregator has a partition, so statistics stand still.
              runbook: docs/runbook.md#shortfleetnoaggregator

  - interval: 1m
    input_series:
      - series: up{job="shortfleet",instance="a"}
        values: 1x4 0x2 1x4 0x9
      - series: up{job="other",instance="b"}
        values: 0x30
    alert_rule_test:
      - {alertname: ShortfleetProcessDown, eval_time: 7m}
      - alertname: ShortfleetProcessDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: ticket, job: shortfleet, instance: a}
            exp_annotations:
              summary: a does not answer on its ops port.
              runbook: docs/runbook.md#shortfleetprocessdown

  - interval: 1m
    input_series:
      - series: process_start_time_seconds{job="shortfleet",instance="a"}
        values: 1x4 2x9 3x2 4x5
    alert_rule_test:
      - {alertname: ShortfleetProcessRestarting, eval_time: 10m}
      - alertname: ShortfleetProcessRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: ticket, job: shortfleet, instance: a}
            exp_annotations:
              summary: a keeps restarting.
              runbook: docs/runbook.md#shortfleetprocessrestarting

  - interval: 1m
    input_series:
      - series: shortfleet_connections_evicted_total{instance="a",port="public",state="idle"}
        values: 0+100x40
      - series: shortfleet_connections_evicted_total{instance="a",port="public",state="slow"}
        values: 0x4 5x14 10+5x20
      - series: shortfleet_accept_errors_total{instance="b",port="public"}
        values: 0x19 1+1x20
    alert_rule_test:
      - {alertname: ShortfleetConnectionLimit, eval_time: 18m}
      - alertname: ShortfleetConnectionLimit
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations:
              summary: a is at its connection limit, and requests fail.
              runbook: docs/runbook.md#shortfleetconnectionlimit
          - exp_labels: {severity: ticket, instance: b}
            exp_annotations:
              summary: b is at its connection limit, and requests fail.
              runbook: docs/runbook.md#shortfleetconnectionlimit

  - interval: 1m
    input_series:
      - series: shortfleet_disk_available_bytes{instance="a"}
        values: 300x4 0 300x3 200x5
      - series: shortfleet_disk_reserve_bytes{instance="a"}
        values: 256x15
    alert_rule_test:
      - {alertname: ShortfleetDiskFull, eval_time: 5m}
      - alertname: ShortfleetDiskFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: The disk is nearly full, so creates and edits are rejected.
              runbook: docs/runbook.md#shortfleetdiskfull

  - interval: 1m
    input_series:
      - series: shortfleet_disk_corrupt_reads_total{instance="a"}
        values: 0x9 1x120
    alert_rule_test:
      - {alertname: ShortfleetDiskCorrupt, eval_time: 9m}
      - alertname: ShortfleetDiskCorrupt
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: A block on disk is corrupt, so its links get 503 and backups fail.
              runbook: docs/runbook.md#shortfleetdiskcorrupt

  - interval: 1m
    input_series:
      - series: shortfleet_visits_total{outcome="redirect"}
        values: 0+60000x40
      - series: shortfleet_visits_total{outcome="not_found"}
        values: 0+9000x40
      - series: shortfleet_visits_total{outcome="unavailable"}
        values: 0+30x20 1200+600x19
    alert_rule_test:
      - {alertname: ShortfleetVisitsFailing, eval_time: 20m}
      - alertname: ShortfleetVisitsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: More than 0.1% of visitors get 503.
              runbook: docs/runbook.md#shortfleetvisitsfailing

  - interval: 1m
    input_series:
      - series: shortfleet_visits_total{tier="own"}
        values: 0+54000x40
      - series: shortfleet_visits_total{tier="tables"}
        values: 0+6000x40
      - series: shortfleet_visit_seconds_count{tier="tables"}
        values: 0+6000x40
      - series: shortfleet_visit_seconds_bucket{tier="tables",le="0.01"}
        values: 0+5700x20 117000+3000x19
    alert_rule_test:
      - {alertname: ShortfleetVisitsSlow, eval_time: 20m}
      - alertname: ShortfleetVisitsSlow
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: More than 1% of visits take over 10 ms.
              runbook: docs/runbook.md#shortfleetvisitsslow

  - interval: 1m
    input_series:
      - series: shortfleet_api_requests_total{status="201"}
        values: 0+600x40
      - series: shortfleet_api_requests_total{status="422"}
        values: 0+600x40
      - series: shortfleet_api_requests_total{status="503"}
        values: 0+1x20 80+60x19
    alert_rule_test:
      - {alertname: ShortfleetAPIFailing, eval_time: 20m}
      - alertname: ShortfleetAPIFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: More than 1% of API calls fail on the server's side.
              runbook: docs/runbook.md#shortfleetapifailing

  - interval: 1m
    input_series:
      - series: shortfleet_feed_age_seconds{instance="a"}
        values: 0.1x4 8 0.1x4 60+60x9
    alert_rule_test:
      - {alertname: ShortfleetFeedStale, eval_time: 5m}
      - alertname: ShortfleetFeedStale
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: a does not hear of edits, blocks or revoked keys.
              runbook: docs/runbook.md#shortfleetfeedstale

  - interval: 1m
    input_series:
      - series: shortfleet_clock_steps_total{instance="a"}
        values: 0x9 1x10
      - series: shortfleet_clock_steps_total{instance="restarted"}
        values: 2x4 0x15
    alert_rule_test:
      - {alertname: ShortfleetClockStepped, eval_time: 9m}
      - alertname: ShortfleetClockStepped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations:
              summary: The wall clock of a stepped. If it is wrong, correct it within 24 hours.
              runbook: docs/runbook.md#shortfleetclockstepped

  - interval: 1m
    input_series:
      - series: shortfleet_redis_node_up{node="a",instance="x"}
        values: 1x4 0 1x4 0x9
      - series: shortfleet_redis_node_up{node="a",instance="y"}
        values: 1x20
      - series: shortfleet_redis_node_up{node="b",instance="x"}
        values: 1x20
    alert_rule_test:
      - {alertname: ShortfleetRedisNodeDown, eval_time: 5m}
      - alertname: ShortfleetRedisNodeDown
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: ticket, node: a}
            exp_annotations:
              summary: Redis at a is unreachable, so Cassandra takes its reads.
              runbook: docs/runbook.md#shortfleetredisnodedown

  - interval: 1m
    input_series:
      - series: shortfleet_redis_read_pipelines_total{instance="a"}
        values: 0x20
      - series: shortfleet_redis_node_up{node="x",instance="a"}
        values: _ 1x19
      - series: shortfleet_redis_read_pipelines_total{instance="b"}
        values: _x10 0x10
    alert_rule_test:
      - {alertname: ShortfleetRedisUnknown, eval_time: 9m}
      - alertname: ShortfleetRedisUnknown
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: b}
            exp_annotations:
              summary: b has not reached Redis since it started.
              runbook: docs/runbook.md#shortfleetredisunknown

  - interval: 1m
    input_series:
      - series: shortfleet_ids_in_hand{instance="a"}
        values: 360000x9 336000-24000x14
      - series: shortfleet_links_created_total{instance="a"}
        values: 0+24000x25
      - series: shortfleet_lease_failures_total{instance="a"}
        values: 0x9 60+60x14
      - series: shortfleet_ids_in_hand{instance="importing"}
        values: 16000x25
      - series: shortfleet_lease_failures_total{instance="importing"}
        values: 0x25
      - series: shortfleet_links_created_total{instance="importing"}
        values: 0+24000x25
      - series: shortfleet_ids_in_hand{instance="restarted"}
        values: 16000x4 0x20
      - series: shortfleet_links_created_total{instance="restarted"}
        values: 384x4 0x20
    alert_rule_test:
      - {alertname: ShortfleetIDsRunningOut, eval_time: 15m}
      - alertname: ShortfleetIDsRunningOut
        eval_time: 24m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: a cannot lease ranges, and is running out of IDs.
              runbook: docs/runbook.md#shortfleetidsrunningout

  - interval: 1m
    input_series:
      - series: shortfleet_clicks_oldest_unsent_age_seconds{instance="a"}
        values: 0x2 30 90 150 0x3 30+60x9
    alert_rule_test:
      - {alertname: ShortfleetClicksUnsent, eval_time: 5m}
      - {alertname: ShortfleetClicksUnsent, eval_time: 6m}
      - alertname: ShortfleetClicksUnsent
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: a has held a click for over 2 minutes, and loses its unsent clicks if it is killed.
              runbook: docs/runbook.md#shortfleetclicksunsent

  - interval: 1m
    input_series:
      - series: shortfleet_clicks_buffer_ratio{instance="a"}
        values: 0x4 0.3 0x4 0.3+0.05x9
    alert_rule_test:
      - {alertname: ShortfleetClicksBuffering, eval_time: 5m}
      - alertname: ShortfleetClicksBuffering
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations:
              summary: a cannot send clicks, and its buffer is filling.
              runbook: docs/runbook.md#shortfleetclicksbuffering

  - interval: 1m
    input_series:
      - series: shortfleet_clicks_dropped_total{instance="a"}
        values: 7x14 8x5
    alert_rule_test:
      - {alertname: ShortfleetClicksDropped, eval_time: 14m}
      - alertname: ShortfleetClicksDropped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Clicks are being lost at the edges.
              runbook: docs/runbook.md#shortfleetclicksdropped

  - interval: 1m
    input_series:
      - series: shortfleet_clicks_pending_handovers{instance="a"}
        values: 1x49 0x9 1x70
      - series: shortfleet_clicks_pending_handovers{instance="b"}
        values: 1x49 0x9 1x70
    alert_rule_test:
      - {alertname: ShortfleetHandoverPending, eval_time: 70m}
      - alertname: ShortfleetHandoverPending
        eval_time: 125m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: The stored clicks of a stopped process are not being delivered.
              runbook: docs/runbook.md#shortfleethandoverpending

  - interval: 1m
    input_series:
      - series: shortfleet_aggregator_lag_seconds{partition="0"}
        values: 1x30
      - series: shortfleet_aggregator_lag_seconds{partition="1"}
        values: 1x4 90x2 1x4 70+60x15
    alert_rule_test:
      - {alertname: ShortfleetAggregatorBehind, eval_time: 7m}
      - alertname: ShortfleetAggregatorBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Statistics are more than a minute behind.
              runbook: docs/runbook.md#shortfleetaggregatorbehind

  - interval: 1m
    input_series:
      - series: shortfleet_aggregator_skipped_batches_total{reason="repeat"}
        values: 0+1x20
      - series: shortfleet_aggregator_skipped_batches_total{reason="retention"}
        values: 0x9 40x10
    alert_rule_test:
      - {alertname: ShortfleetBatchesLost, eval_time: 9m}
      - alertname: ShortfleetBatchesLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: ticket, reason: retention}
            exp_annotations:
              summary: "Batches of clicks were not counted: retention."
              runbook: docs/runbook.md#shortfleetbatcheslost

  - interval: 1m
    input_series:
      - series: shortfleet_webhook_lag_seconds{instance="a", receiver="healthy"}
        values: 86400x5 1x14 400+60x15
      - series: shortfleet_webhook_lag_seconds{instance="a", receiver="failing"}
        values: 600+60x35
    alert_rule_test:
      - {alertname: ShortfleetWebhookBehind, eval_time: 5m}
      - {alertname: ShortfleetWebhookBehind, eval_time: 20m}
      - alertname: ShortfleetWebhookBehind
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A webhook whose receiver works is more than 5 minutes behind.
              runbook: docs/runbook.md#shortfleetwebhookbehind

  - interval: 1m
    input_series:
      - series: shortfleet_webhook_lag_seconds{instance="a", receiver="failing"}
        values: 0+60x80
    alert_rule_test:
      - {alertname: ShortfleetWebhookFailing, eval_time: 55m}
      - alertname: ShortfleetWebhookFailing
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A webhook whose receiver fails is more than an hour behind.
              runbook: docs/runbook.md#shortfleetwebhookfailing

  - interval: 1m
    input_series:
      - series: shortfleet_visits_total
        values: 0+100x90
      - series: shortfleet_untrusted_forwarded_total
        values: 0+5x40 300+100x49
    alert_rule_test:
      - {alertname: ShortfleetProxyUntrusted, eval_time: 40m}
      - alertname: ShortfleetProxyUntrusted
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Most visits come through a proxy that is not in --trusted-proxies.
              runbook: docs/runbook.md#shortfleetproxyuntrusted

  - interval: 1m
    input_series:
      - series: shortfleet_abuse_reports_total
        values: 3x9 4x5
    alert_rule_test:
      - {alertname: ShortfleetAbuseReported, eval_time: 9m}
      - alertname: ShortfleetAbuseReported
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: A visitor has reported a link.
              runbook: docs/runbook.md#shortfleetabusereported
