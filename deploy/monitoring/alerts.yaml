# docs/runbook.md has an entry for each alert. The rules take one Prometheus to watch one fleet.
groups:
  - name: shortfleet
    rules:
      # By a metric and not by `up`, which vanishes with the pods. This holds for serve too.
      - alert: ShortfleetNoEdge
        expr: absent(shortfleet_cache_bytes and on (instance) shortfleet_ready == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No edge is ready, so no link redirects.
          runbook: docs/runbook.md#shortfleetnoedge

      - alert: ShortfleetNoWriter
        expr: absent(shortfleet_ids_in_hand and on (instance) shortfleet_ready == 1)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No writer is ready, so links cannot be made or changed.
          runbook: docs/runbook.md#shortfleetnowriter

      - alert: ShortfleetNoAggregator
        expr: absent(shortfleet_aggregator_lag_seconds)
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: No aggregator has a partition, so statistics stand still.
          runbook: docs/runbook.md#shortfleetnoaggregator

      - alert: ShortfleetProcessDown
        expr: up{job="shortfleet"} == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} does not answer on its ops port."
          runbook: docs/runbook.md#shortfleetprocessdown

      - alert: ShortfleetProcessRestarting
        expr: changes(process_start_time_seconds{job="shortfleet"}[30m]) > 2
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          runbook: docs/runbook.md#shortfleetprocessrestarting

      # Closing an idle connection fails no request, so only slow ones count.
      - alert: ShortfleetConnectionLimit
        expr: |
          sum by (instance) (rate(shortfleet_connections_evicted_total{state="slow"}[5m])) > 0
          or sum by (instance) (rate(shortfleet_accept_errors_total[5m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} is at its connection limit, and requests fail."
          runbook: docs/runbook.md#shortfleetconnectionlimit

      - alert: ShortfleetDiskFull
        expr: shortfleet_disk_available_bytes < shortfleet_disk_reserve_bytes
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The disk is nearly full, so creates and edits are rejected.
          runbook: docs/runbook.md#shortfleetdiskfull

      # The alert lasts until a restart, because the block stays corrupt while nothing reads it.
      - alert: ShortfleetDiskCorrupt
        expr: shortfleet_disk_corrupt_reads_total > 0
        labels: {severity: page}
        annotations:
          summary: A block on disk is corrupt, so its links get 503 and backups fail.
          runbook: docs/runbook.md#shortfleetdiskcorrupt

      - alert: ShortfleetVisitsFailing
        expr: sum(rate(shortfleet_visits_total{outcome="unavailable"}[5m])) / sum(rate(shortfleet_visits_total[5m])) > 0.001
        for: 5m
        labels: {severity: page}
        annotations:
          summary: More than 0.1% of visitors get 503.
          runbook: docs/runbook.md#shortfleetvisitsfailing

      # The tier own is only sampled, so slow answers are counted in the others and set against all visits.
      - alert: ShortfleetVisitsSlow
        expr: |
          (
            sum(rate(shortfleet_visit_seconds_count{tier!="own"}[5m]))
            - sum(rate(shortfleet_visit_seconds_bucket{tier!="own", le="0.01"}[5m]))
          ) / sum(rate(shortfleet_visits_total[5m])) > 0.01
          and sum(rate(shortfleet_visits_total[5m])) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: More than 1% of visits take over 10 ms.
          runbook: docs/runbook.md#shortfleetvisitsslow

      - alert: ShortfleetAPIFailing
        expr: sum(rate(shortfleet_api_requests_total{status=~"5.."}[5m])) / sum(rate(shortfleet_api_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: More than 1% of API calls fail on the server's side.
          runbook: docs/runbook.md#shortfleetapifailing

      - alert: ShortfleetFeedStale
        expr: shortfleet_feed_age_seconds > 5
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not hear of edits, blocks or revoked keys."
          runbook: docs/runbook.md#shortfleetfeedstale

      - alert: ShortfleetClockStepped
        expr: increase(shortfleet_clock_steps_total[1h]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "The wall clock of {{ $labels.instance }} stepped. If it is wrong, correct it within 24 hours."
          runbook: docs/runbook.md#shortfleetclockstepped

      - alert: ShortfleetRedisNodeDown
        expr: min by (node) (shortfleet_redis_node_up) == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Redis at {{ $labels.node }} is unreachable, so Cassandra takes its reads."
          runbook: docs/runbook.md#shortfleetredisnodedown

      # A process that has never reached Redis knows no node, and so has no gauge.
      - alert: ShortfleetRedisUnknown
        expr: shortfleet_redis_read_pipelines_total unless on (instance) shortfleet_redis_node_up
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has not reached Redis since it started."
          runbook: docs/runbook.md#shortfleetredisunknown

      # A writer leases again below half a range, 8,192 IDs.
      - alert: ShortfleetIDsRunningOut
        expr: |
          shortfleet_ids_in_hand < clamp_min(120 * rate(shortfleet_links_created_total[5m]), 8192)
          and rate(shortfleet_lease_failures_total[5m]) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot lease ranges, and is running out of IDs."
          runbook: docs/runbook.md#shortfleetidsrunningout

      # With little traffic the buffer takes days to fill, and a crash meanwhile loses it.
      - alert: ShortfleetClicksUnsent
        expr: shortfleet_clicks_oldest_unsent_age_seconds > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has held a click for over 2 minutes, and loses its unsent clicks if it is killed."
          runbook: docs/runbook.md#shortfleetclicksunsent

      - alert: ShortfleetClicksBuffering
        expr: shortfleet_clicks_buffer_ratio > 0.25
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot send clicks, and its buffer is filling."
          runbook: docs/runbook.md#shortfleetclicksbuffering

      - alert: ShortfleetClicksDropped
        expr: sum(increase(shortfleet_clicks_dropped_total[10m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Clicks are being lost at the edges.
          runbook: docs/runbook.md#shortfleetclicksdropped

      - alert: ShortfleetHandoverPending
        expr: max(shortfleet_clicks_pending_handovers) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: The stored clicks of a stopped process are not being delivered.
          runbook: docs/runbook.md#shortfleethandoverpending

      - alert: ShortfleetAggregatorBehind
        expr: max(shortfleet_aggregator_lag_seconds) > 60
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Statistics are more than a minute behind.
          runbook: docs/runbook.md#shortfleetaggregatorbehind

      - alert: ShortfleetBatchesLost
        expr: sum by (reason) (increase(shortfleet_aggregator_skipped_batches_total{reason!="repeat"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Batches of clicks were not counted: {{ $labels.reason }}."
          runbook: docs/runbook.md#shortfleetbatcheslost

      - alert: ShortfleetWebhookBehind
        expr: max(shortfleet_webhook_lag_seconds{receiver="healthy"}) > 300
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A webhook whose receiver works is more than 5 minutes behind.
          runbook: docs/runbook.md#shortfleetwebhookbehind

      - alert: ShortfleetWebhookFailing
        expr: max(shortfleet_webhook_lag_seconds{receiver="failing"}) > 3600
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: A webhook whose receiver fails is more than an hour behind.
          runbook: docs/runbook.md#shortfleetwebhookfailing

      - alert: ShortfleetProxyUntrusted
        expr: sum(rate(shortfleet_untrusted_forwarded_total[15m])) / sum(rate(shortfleet_visits_total[15m])) > 0.5
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Most visits come through a proxy that is not in --trusted-proxies.
          runbook: docs/runbook.md#shortfleetproxyuntrusted

      - alert: ShortfleetAbuseReported
        expr: sum(increase(shortfleet_abuse_reports_total[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: A visitor has reported a link.
          runbook: docs/runbook.md#shortfleetabusereported
