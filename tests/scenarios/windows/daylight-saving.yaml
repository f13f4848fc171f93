about: A weekly window keeps to its zone's clocks, which in Berlin go forward on 31 March 2030.
steps:
  - nodes: [{name: n, resources: {cpu: 1}}]
  - apply:
      - {kind: Window, name: w, start: 2030-03-26T08:00, duration: 1h, timeZone: Europe/Berlin, repeat: weekly}
  - submit: [{name: endless}]
  - wait: 84d6h30m  # 06:30 UTC on 26 March
  - expect: {workloads: {endless: {phase: Running, attempt: 1}}}
  - wait: 1h
  - expect: {workloads: {endless: {reason: Window, attempt: 1}}}
  - wait: 6d23h  # 06:30 UTC on 2 April
  - expect: {workloads: {endless: {reason: Window, attempt: 2}}}
  - wait: 1h
  - expect: {workloads: {endless: {phase: Running, attempt: 3}}}
