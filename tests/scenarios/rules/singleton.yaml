about: A singleton waits for all its owner's earlier workloads of that name, singletons or not.
steps:
  - nodes: [{name: n, resources: {cpu: 9}}]
  - submit:
      - {name: train}
      - {name: second, singleton: train}
      - {name: third, singleton: train}
      - {name: by-sbatch, labels: {job-name: train}}
      - {name: fourth, singleton: train, array: {indexes: 0-1}}
      - {name: theirs, singleton: train, user: other}
  - expect: {admitted: [train, by-sbatch, theirs], workloads: {third: {reason: Dependency}}}
  - cancel: [second]
  - expect:
      admitted: []
      workloads: {third: {message: "it is a singleton, and waits until train has ended"}}
  - finish: [{name: train, exitCode: 1}, by-sbatch]
  - expect: {admitted: [third]}
  - finish: [third]
  - expect: {admitted: [fourth.0]}
  - finish: [fourth.0]
  - expect: {admitted: [fourth.1]}
