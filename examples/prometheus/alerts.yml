# Example alerts. Stored figures are the same on every replica, so `max` counts each once.
groups:
  - name: tutti
    rules:
      - alert: TuttiColumnDrift
        expr: max by (model, version, column) (tutti_column_drift) > 0.2
        for: 15m
        annotations:
          summary: "{{ $labels.column }} has drifted for {{ $labels.model }}"
      - alert: TuttiPredictionDrift
        expr: max by (model, version) (tutti_prediction_drift) > 0.2
        for: 1h
        annotations:
          summary: "The predictions of {{ $labels.model }} have drifted"
      - alert: TuttiLiveErrorHigh
        expr: max by (model, version) (tutti_live_error / tutti_expected_error) > 1.25
        for: 1h
        annotations:
          summary: "{{ $labels.model }} errs more than training promised"
      - alert: TuttiRequestsFail
        expr: sum(rate(tutti_requests_total{status=~"5.."}[5m])) / sum(rate(tutti_requests_total[5m])) > 0.01
        for: 5m
        annotations:
          summary: Over 1% of requests fail
