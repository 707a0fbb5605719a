# Prometheus alert rules for "firn serve" and for programs that register firnprom.
# Name this file under rule_files. docs/operations.md has the cure for each.
groups:
  - name: firn
    rules:
      - alert: FirnStoreLostWrites
        expr: firn_store_lost_writes_total > 0 or firn_tag_lost_writes_total > 0
        labels: {severity: critical}
        annotations:
          summary: The store lost a reservation of {{ $labels.instance }}, so IDs or numbers may repeat
          description: >-
            A restore or a failover has taken a record back. The log says whether another process had the same
            reservation, and gives the span to search. A lost renewal does not raise this alert.

      # Every minute of this is a minute less of the reservation, which is five by default.
      - alert: FirnStoreDown
        expr: firn_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use its store"
          description: It issues IDs until firn_reservation_left_seconds reaches 0.

      - alert: FirnOutOfIDs
        expr: firn_reservation_left_seconds == 0 or firn_workers_held == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no reservation and issues no IDs"
          description: The store is down, or every worker is taken.

      - alert: FirnRequestsFailing
        expr: sum without (protocol) (rate(firn_server_errors_total{code=~"busy|store_unavailable|no_worker|clock|exhausted|unavailable"}[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers requests for IDs with {{ $labels.code }}"
          description: The message in the answers names the cause and the remedy.

      # One alert for a server, however many tags it has and whichever of them made the latest try.
      - alert: FirnTagCannotReserve
        expr: >-
          sum without (tag) (rate(firn_tag_store_errors_total[2m])) > 0
          or sum without (tag) (rate(firn_tag_dated_store_errors_total[2m])) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reserve numbers for a tag"
          description: The log has the cause. A tag fails once its firn_tag_buffered or firn_tag_dated_buffered reaches 0.

      # Every process reports the same tag, so this is one alert for a tag of a job.
      - alert: FirnTagRunningOut
        expr: >-
          max without (instance, pod) (firn_tag_dated_used_ratio) >= 0.8
          or max without (instance, pod) (firn_tag_used_ratio) >= 0.8
        labels: {severity: warning}
        annotations:
          summary: The tag "{{ $labels.tag }}" has used {{ $value | humanizePercentage }} of its numbers
          description: >-
            At 100% its requests fail; 'firn check' names the period. Give dated numbers a greater width with
            'firn tags format', and move a plain counter's users to a new tag.

      # Every process reports the same replica, so this is one alert for a job.
      - alert: FirnReplicaWrittenOff
        expr: max without (instance, pod) (firn_store_replicas_written_off) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: firn goes on without a replica of its store
          description: A failover to it can repeat numbers. The log and 'firn check' name it; let it catch up, or remove it.

      - alert: FirnStoreSlow
        expr: rate(firn_store_call_duration_seconds_sum[10m]) / rate(firn_store_call_duration_seconds_count[10m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Store calls of {{ $labels.instance }} take {{ $value | humanizeDuration }} on average
          description: Starts are slow, and extra workers come late under load.

      - alert: FirnCallersWaiting
        expr: rate(firn_waits_total[2m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Callers of {{ $labels.instance }} keep waiting for IDs
          description: If firn_lead_seconds is at its limit the layout's rate is used up; allow more workers or add a process.

      - alert: FirnClockSteppedBack
        expr: increase(firn_clock_steps_total{direction="back"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The wall clock of {{ $labels.instance }} stepped back
          description: A step repeats no ID. Check the host's time service.

      - alert: FirnClockOffset
        expr: abs(firn_clock_offset_seconds) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The IDs of {{ $labels.instance }} are {{ $value | humanizeDuration }} off its wall clock
          description: The wall clock took a step that the generator has not followed. Check the host's time service.

      - alert: FirnWorkerLost
        expr: increase(firn_workers_lost_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Another process took over a worker of {{ $labels.instance }}
          description: >-
            If FirnStoreLostWrites fires too, IDs may repeat. Otherwise this process was paused or cut off from the
            store, or the other's clock is ahead.

      - alert: FirnRefusingConnections
        expr: rate(firn_server_refused_connections_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses {{ $labels.protocol }} connections"
          description: Raise --max-connections, add a server, or look for a client that leaks connections.

      - alert: FirnLayoutRunningOut
        expr: firn_layout_left_seconds < 365 * 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: The layout of {{ $labels.instance }} ends in {{ $value | humanizeDuration }}
          description: No ID can be issued after that. Plan the move to another layout.
