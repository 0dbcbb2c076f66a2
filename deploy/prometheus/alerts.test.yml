# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: A backlog stalls after 20 minutes of work
    interval: 1m
    input_series:
      - {series: 'genretag_backlog_songs{priority="new"}', values: 500x60}
      - {series: genretag_workers, values: 2x60}
      - {series: 'genretag_songs_total{outcome="tagged"}', values: 0+60x20 1200x39}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="GenretagBacklogStalled"}', value: 1}]}

  - name: No workers matter only once songs wait
    interval: 1m
    input_series:
      - {series: 'genretag_backlog_songs{priority="new"}', values: 0x30 500x29}
      - {series: genretag_workers, values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 35m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="GenretagNoWorkers"}', value: 1}]}

  - name: Failures rise from 2% to 23%
    interval: 1m
    input_series:
      - {series: 'genretag_backlog_songs{priority="new"}', values: 0x60}
      - {series: 'genretag_songs_total{outcome="tagged"}', values: 0+100x60}
      - {series: 'genretag_songs_total{outcome="failed"}', values: 0+2x30 90+30x29}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="GenretagFailuresRising"}', value: 1}]}

  - name: A model is refused once, and later for good, until a rollback
    interval: 1m
    input_series:
      - {series: 'genretag_backlog_songs{priority="new"}', values: 0x60}
      - {series: 'genretag_model_load_failures_total{instance="w1"}', values: 0x4 1x14 1+4x20 81x19}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="GenretagModelWontLoad"}', value: 1}]}
      - {expr: *firing, eval_time: 50m, exp_samples: []}

  - name: The scheduler goes away
    interval: 1m
    input_series:
      - {series: 'genretag_backlog_songs{priority="new"}', values: 0x10 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="GenretagSchedulerSilent"}', value: 1}]}
