about: An answer is for one allotment, so a workload that comes back is checked again.
steps:
  - nodes: [{name: n, resources: {cpu: 3}}]
  - apply: [{kind: Queue, name: default, checks: [data]}]
  - submit: [{name: job, count: 3, minCount: 1, elastic: true}]
  - expect:
      workloads:
        job: {reason: Checks, podCount: 1}
  - check: [{name: job, check: data, answer: ready}]
  - expect:
      workloads:
        job: {phase: Running, attempt: 1, podCount: 3}
  - check: [{name: job, check: data, answer: reject}]
  - requeue: [job]
  - check: [{name: job, check: data, answer: ready, allotment: 1}]
  - expect:
      workloads:
        job: {reason: Checks, attempt: 1}
  - check: [{name: job, check: data, answer: ready, allotment: 2}]
  - expect:
      workloads:
        job: {phase: Running, attempt: 2}
