# Example Prometheus rules. They assume that the workers are scraped as the job `factmill`.
groups:
  - name: factmill
    rules:
      - alert: FactmillDown
        expr: absent(up{job="factmill"} == 1)
        for: 2m
        annotations:
          summary: No worker is running. One that met a set-up error has logged the cause and the fix.
      - alert: FactmillHolding
        expr: max(factmill_holding) == 1
        for: 5m
        annotations:
          summary: Model calls are held back. `factmill status` says why; nothing is being lost.
      - alert: FactmillStuck
        expr: max by (stage) (factmill_oldest_unfinished_seconds) > 900
        for: 5m
        annotations:
          summary: A record of {{ $labels.stage }} has waited more than 15 minutes.
      - alert: FactmillFallingBehind
        expr: sum by (stage) (factmill_lag) > 10000 and sum by (stage) (deriv(factmill_lag[15m])) > 0
        for: 15m
        annotations:
          summary: The lag of {{ $labels.stage }} keeps growing. Raise CONCURRENCY or add workers.
      - alert: FactmillDeadLetters
        expr: sum by (stage) (rate(factmill_dead_letters_total[15m])) > 0.02 * sum by (stage) (rate(factmill_records_total[15m]))
        for: 15m
        annotations:
          summary: More than 2% of {{ $labels.stage }} is failing. See `factmill dlq list --open`.
      - alert: FactmillReopening
        expr: increase(factmill_partition_reopenings_total[15m]) > 100
        annotations:
          summary: Transactions keep failing. Check the brokers and the network.
      - alert: FactmillSpending
        expr: sum(increase(factmill_model_tokens_total{kind=~"input|output"}[1h])) > 50e6
        annotations:
          summary: More than 50 million tokens in an hour.
      - alert: FactmillCost
        expr: sum(increase(factmill_model_cost_usd_total[1h])) > 25
        annotations:
          summary: More than $25 in an hour. `factmill status` shows which groups spent it.
      - alert: FactmillGroupsPaused
        expr: sum(factmill_paused_groups) > 0
        for: 15m
        annotations:
          summary: Groups have spent their daily budget, and their records are waiting. `factmill status` names them.
      - alert: FactmillRepliesRejected
        expr: sum(rate(factmill_all_rejected_total[1h])) > 0.1 * sum(rate(factmill_records_total{stage="work.fragments"}[1h]))
        for: 15m
        annotations:
          summary: For more than 10% of fragments, all that the model offers is rejected. Try it with `factmill check`.
