about: A workload stands in no line until its `notBefore`, and keeps nobody out meanwhile.
steps:
  - nodes: [{name: n, resources: {cpu: 1}}]
  - apply: [{kind: Queue, name: default, strategy: StrictFIFO}]
  - submit:
      - {name: nightly, notBefore: 1h, runsFor: 1m}
      - {name: overdue, notBefore: "2001-01-01T00:00:00Z", runsFor: 1m}
  - expect: {admitted: [overdue], workloads: {nightly: {reason: NotBefore}}}
  - wait: 59m
  - restart: 30s
  - expect: {admitted: []}
  - wait: 30s
  - expect: {admitted: [nightly]}
  - submit: [{notBefore: soon}]
    refused: true
  - submit: [{notBefore: "9999-12-31T23:59:59-12:00"}]
    refused: true
