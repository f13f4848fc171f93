about: With `anyOf`, one of `after` is enough, and the workload is cancelled only when none can be met.
steps:
  - nodes: [{name: n, resources: {cpu: 9}}]
  - submit:
      - {name: a}
      - {name: b}
      - {name: c}
      - {name: either, after: [a, b, c], anyOf: true}
      - {name: neither, after: [a, {name: b, state: failed}], anyOf: true}
  - finish: [{name: a, exitCode: 1}]
  - expect:
      admitted: [a, b, c]
      workloads: {either: {message: it waits until b has succeeded or c has succeeded}}
  - finish: [b]
  - expect: {admitted: [either], workloads: {neither: {phase: Cancelled, reason: Dependency}}}
  - submit: [{name: late, after: [a, b, c], anyOf: true}]
  - expect: {admitted: [late]}
