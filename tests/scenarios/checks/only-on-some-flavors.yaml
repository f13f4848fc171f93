about: A check with flavors is asked only of gangs that use one of them.
steps:
  - nodes: [{name: n, resources: {cpu: 1}}]
  - apply:
      - {kind: Flavor, name: cloud, placement: external}
      - kind: Queue
        name: default
        flavors: [default, {name: cloud, guarantee: {cpu: 1}}]
        whenCanBorrow: stop
        checks: [{name: machine, flavors: [cloud]}]
  - submit: [{name: near}, {name: far}]
  - expect:
      admitted: [near]
      workloads:
        far: {reason: Checks, flavors: {main: {cpu: cloud}}}
