# Example Prometheus rules. Every process reports the same ledger gauges, hence `max` across instances.
# A counter appears with its first count, which `increase` misses, so one that is new in the window counts in full.
groups:
  - name: onceward
    rules:
      - alert: OncewardFlagged
        expr: max by (action) (onceward_waiting_operations{need="flag"}) > 0
        labels: { severity: page }
        annotations:
          summary: '{{ $labels.action }} made a second object, or did not end as someone was told'
          next: 'onceward list --flagged; runbook: Contradiction'

      - alert: OncewardUnknownOutcome
        expr: max by (action) (onceward_waiting_operations_oldest_seconds{need="decision"}) > 900
        labels: { severity: page }
        annotations:
          summary: '{{ $labels.action }} has waited {{ $value | humanizeDuration }} for a decision'
          next: 'onceward list --needs-operator; runbook: Unknown outcome'

      - alert: OncewardProviderOutage
        expr: max by (action) (sum without (cause) (onceward_open_operations{status="unknown"})) >= 10
        for: 5m
        labels: { severity: page }
        annotations:
          summary: '{{ $value }} operations of {{ $labels.action }} are in doubt'
          next: 'runbook: Provider outage'

      - alert: OncewardNoWorker
        expr: max by (queue) (onceward_overdue_operations_oldest_seconds) > 120
        for: 2m
        labels: { severity: page }
        annotations:
          summary: 'No worker is taking the operations of task queue {{ $labels.queue }}'

      - alert: OncewardNotMoving
        expr: |
          max by (action) (onceward_open_operations_oldest_seconds{status="pending",cause="none"}) > 900
          unless on (action) sum by (action) (
            (onceward_events_total{type="attempt_started"} unless onceward_events_total offset 15m)
            or increase(onceward_events_total{type="attempt_started"}[15m])
          ) > 0
        for: 10m
        labels: { severity: page }
        annotations:
          summary: '{{ $labels.action }} has pending operations and no attempts. Is Temporal up?'

      - alert: OncewardStalled
        expr: max by (action, cause) (onceward_open_operations{cause=~"unknown_action|schema_mismatch|prepare_failed|authorize_failed|needs_approval_failed"}) > 0
        for: 10m
        labels: { severity: page }
        annotations:
          summary: 'Workers cannot run {{ $labels.action }}: {{ $labels.cause }}'
          next: 'runbook: Deploy with open operations'

      - alert: OncewardLedgerDown
        expr: onceward_ledger_up == 0 or absent(onceward_ledger_up)
        for: 2m
        labels: { severity: page }
        annotations:
          summary: 'The ledger does not answer, or nothing is scraped, so the other alerts are blind'

      - alert: OncewardHookFailing
        expr: max by (kind) (onceward_undelivered_notices_oldest_seconds) > 900
        labels: { severity: ticket }
        annotations:
          summary: 'A {{ $labels.kind }} notice has been undelivered for {{ $value | humanizeDuration }}'

      - alert: OncewardApprovalWaiting
        expr: max by (action) (onceward_waiting_operations_oldest_seconds{need="approval"}) > 86400
        labels: { severity: ticket }
        annotations:
          summary: '{{ $labels.action }} has awaited approval for {{ $value | humanizeDuration }}'

      - alert: OncewardStillPaused
        expr: max by (action) (onceward_pauses_oldest_seconds) > 14400
        labels: { severity: ticket }
        annotations:
          summary: '{{ $labels.action }} has been paused for {{ $value | humanizeDuration }}, and waiting operations expire'

      - alert: OncewardConflicts
        expr: |
          sum by (action) (
            (onceward_stopped_calls_total{kind="conflict"} unless onceward_stopped_calls_total offset 15m)
            or increase(onceward_stopped_calls_total{kind="conflict"}[15m])
          ) > 20
        labels: { severity: ticket }
        annotations:
          summary: 'Callers of {{ $labels.action }} keep changing the payload under one key'
          next: 'onceward explain, on an operation from the log'
