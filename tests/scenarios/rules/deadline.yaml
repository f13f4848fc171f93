about: Work ends once it cannot finish by its `deadline`, and work with no limit is stopped there.
steps:
  - nodes: [{name: n, resources: {cpu: 1}}]
  - submit:
      - {name: endless, deadline: 1h, retries: 3}
      - {name: too-late, deadline: 80m, timeLimit: 30m}
      - {name: in-time, deadline: 2h, timeLimit: 30m}
  - submit: [{deadline: 1h, notBefore: 40m, timeLimit: 30m}]
    refused: true
  - update: [{name: in-time, timeLimit: 3h}]
    refused: true
  - wait: 50m
  - expect: {admitted: [endless], workloads: {too-late: {phase: Failed, reason: Deadline}}}
  - wait: 10m
  - expect: {admitted: [in-time], workloads: {endless: {phase: Failed, reason: Deadline}}}
  - submit: [{name: missed-in-an-outage, deadline: 40m}]
  - restart: 1h
  - expect: {admitted: [], workloads: {missed-in-an-outage: {reason: Deadline, attempt: 0}}}
