# Prometheus alert rules. docs/runbook.md says what to do about each.
groups:
  - name: linkcast
    rules:
      - alert: LinkcastDown
        expr: up{job="linkcast"} == 0
        for: 2m
      - alert: LinkcastErrors
        expr: sum by (instance) (rate(linkcast_request_duration_seconds_count{status="500"}[5m])) > 0
      - alert: LinkcastOverloaded
        expr: >-
          sum(rate(linkcast_request_duration_seconds_count{status=~"503|504",route!="/readyz"}[5m]))
          / sum(rate(linkcast_request_duration_seconds_count[5m])) > 0.01
        for: 5m
      - alert: LinkcastSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(
          linkcast_request_duration_seconds_bucket{route=~"/predict/(tail|head)"}[5m]))) > 0.5
        for: 10m
      - alert: LinkcastRedisDown
        expr: linkcast_redis_down == 1
        for: 10m
      - alert: LinkcastReloadFailed
        expr: increase(linkcast_reloads_total{result="failed"}[15m]) > 0
      - alert: LinkcastVersionsDiffer
        expr: count by (model) (count by (model, version) (linkcast_model_info)) > 1
        for: 15m
