groups:
  - name: genretag
    rules:
      - alert: GenretagBacklogStalled
        expr: >
          sum(max by (priority) (genretag_backlog_songs)) > 0
          and max(genretag_workers) > 0
          unless sum(rate(genretag_songs_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Jobs are queued and workers are up, but no result is being written.
          runbook: >-
            Run `genretag status`. Deferred jobs name the unavailable share, bucket or credentials,
            and resume automatically once that is fixed. Otherwise run `genretag doctor` on a
            worker's host, and restart any worker whose /healthz fails.

      - alert: GenretagNoWorkers
        expr: sum(max by (priority) (genretag_backlog_songs)) > 0 and max(genretag_workers) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Jobs are queued and no worker is ready.
          runbook: >-
            Start a worker, or check why its pod is not scheduled. If one is running, its /readyz
            names the missing dependency: usually a model, which `genretag models starter --promote`
            publishes.

      - alert: GenretagFailuresRising
        # Also requires a minimum count, because the ratio of a small sample is noisy.
        expr: >
          sum(rate(genretag_songs_total{outcome="failed"}[15m])) / sum(rate(genretag_songs_total[15m])) > 0.05
          and sum(increase(genretag_songs_total{outcome="failed"}[15m])) > 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of songs are failing.
          runbook: >-
            `genretag status` lists the reasons. Many missing files mean a moved directory or a
            wrong GENRETAG_ROOT_MAP; many unreadable files mean corrupt files or wrong permissions.
            Fix the cause, then run `genretag retry --reason TEXT`.

      - alert: GenretagModelWontLoad
        # A worker retries a rejected version every 15 s.
        expr: increase(genretag_model_load_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot load the production model."
          runbook: >-
            The worker keeps serving its previous version, if any. The `model_refused` event in its
            log has the cause. Run `genretag models rollback` if the version is corrupt, or upgrade
            the worker if its format is newer.

      - alert: GenretagSchedulerSilent
        expr: absent(genretag_backlog_songs)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The backlog metric is absent, so the other alerts and the autoscaler have no data.
          runbook: >-
            The scheduler is down, is not scraped, or cannot reach the catalog; check its /readyz.
            Workers finish the queued jobs, but new songs are not enqueued.
