about: With `each`, a workload of an array waits for the one of its own index, or else for them all.
steps:
  - nodes: [{name: n, resources: {cpu: 9}}]
  - submit: [{name: align, array: {indexes: "1,3,5,7"}}]
  - finish: [align.7]
  - submit: [{name: count, array: {indexes: "3,5,7,9"}, after: [{name: align, each: true}]}]
  - expect:
      admitted: [align.1, align.3, align.5, align.7, count.7]
      workloads: {count.5: {message: it waits until align.5 has succeeded}}
  - finish: [{name: align.3, exitCode: 1}, align.5]
  - expect:
      admitted: [count.5]
      workloads:
        count.3: {phase: Cancelled, reason: Dependency}
        count.9: {message: it waits until align has succeeded}
