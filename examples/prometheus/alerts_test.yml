# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: tutti_column_drift{model="churn",version="3",column="age",instance="a"}
        values: 0x29 0.9x90
      - series: tutti_column_drift{model="churn",version="3",column="age",instance="b"}
        values: 0x29 0.9x90
      - series: tutti_column_drift{model="churn",version="3",column="plan",instance="a"}
        values: 0x29 0.9x9 0x80
      - series: tutti_prediction_drift{model="churn",version="3"}
        values: 0x29 0.5x90
      - series: tutti_live_error{model="churn",version="3",metric="log_loss"}
        values: 0.33x29 0.45x90
      - series: tutti_expected_error{model="churn",version="3",metric="log_loss"}
        values: 0.3x120
      - series: tutti_requests_total{status="200"}
        values: 0+1000x120
      - series: tutti_requests_total{status="503"}
        values: 0x29 0+50x90
    alert_rule_test:
      - {eval_time: 40m, alertname: TuttiColumnDrift, exp_alerts: []}
      - {eval_time: 80m, alertname: TuttiLiveErrorHigh, exp_alerts: []}
      - {eval_time: 25m, alertname: TuttiRequestsFail, exp_alerts: []}
      - eval_time: 50m
        alertname: TuttiColumnDrift
        exp_alerts:
          - exp_labels: {model: churn, version: "3", column: age}
            exp_annotations: {summary: age has drifted for churn}
      - eval_time: 100m
        alertname: TuttiPredictionDrift
        exp_alerts:
          - exp_labels: {model: churn, version: "3"}
            exp_annotations: {summary: The predictions of churn have drifted}
      - eval_time: 100m
        alertname: TuttiLiveErrorHigh
        exp_alerts:
          - exp_labels: {model: churn, version: "3"}
            exp_annotations: {summary: churn errs more than training promised}
      - eval_time: 50m
        alertname: TuttiRequestsFail
        exp_alerts:
          - exp_annotations: {summary: Over 1% of requests fail}
