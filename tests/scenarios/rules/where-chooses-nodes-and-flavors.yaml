about: A `where` chooses among nodes by in, notin, and, or, and among external flavors by their labels.
steps:
  - nodes:
      - {name: a, resources: {cpu: 2}, labels: {zone: east, cores: "8"}}
      - {name: b, resources: {cpu: 3}, labels: {zone: west, spot: "true"}}
      - {name: c, resources: {cpu: 4}, labels: {zone: west, cores: "64"}, flavor: fast}
  - submit:
      - {name: not-a, where: "node notin (a)"}
      - {name: steady, where: "zone in (west, north) and !spot"}
      - {name: either, where: "(rota/flavor = fast and cores < 10) or zone = east"}
      - {name: nowhere, where: "cores > 64"}
  - expect:
      workloads:
        not-a: {nodes: {b: 1}}
        steady: {nodes: {c: 1}}
        either: {nodes: {a: 1}}
        nowhere: {reason: NeverFits}
  - submit: [{name: garbled, where: "zone in east"}]
    refused: true
  - apply:
      - {kind: Flavor, name: cheap, placement: external, labels: {tier: spot}}
      - {kind: Flavor, name: dear, placement: external, labels: {tier: reserved}}
      - kind: Queue
        name: cloud
        flavors: [{name: cheap, guarantee: {cpu: 4}}, {name: dear, guarantee: {cpu: 4}}]
  - submit: [{name: sure, queue: cloud, where: "tier != spot and disk = ssd"}]
  - expect: {workloads: {sure: {flavors: {main: {cpu: dear}}}}}
