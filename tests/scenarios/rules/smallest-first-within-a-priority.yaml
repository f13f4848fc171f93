about: SmallestFirst goes by resources times time limit, and a higher priority still comes first.
steps:
  - nodes: [{name: n, resources: {cpu: 4}}]
  - apply: [{kind: Queue, name: default, strategy: SmallestFirst, maxRunning: 1}]
  - submit: [{name: first, runsFor: 2s}]
  - expect: {admitted: [first]}
  - submit:
      - {name: wide-and-short, resources: {cpu: 4}, timeLimit: 1h, runsFor: 2s}
      - {name: narrow-and-long, resources: {cpu: 1}, timeLimit: 3h, runsFor: 2s}
      - {name: urgent, resources: {cpu: 4}, timeLimit: 9h, priority: 1, runsFor: 2s}
  - wait: 3s
  - expect: {admitted: [urgent]}
  - wait: 2s
  - expect: {admitted: [narrow-and-long]}
  - wait: 2s
  - expect: {admitted: [wide-and-short]}
