"""One seed: a storm of faults with every commit checked, then calm, in which all must get done."""

from collections.abc import Callable
from random import Random

from ...events.commits import Commit
from ..invariants import Violation
from ..stand_ins import Errand
from .checks import check_all_done, check_indexes, fingerprint
from .controllers import all_ready, careless_answers
from .generator import Generator
from .node_storm import LeasedWorld, storm_the_nodes
from .world import Instance, World

STORM_STEPS = 250
CALM_ROUNDS = 5_000
NODE_STORM_EVERY = 5  # the last of each so many seeds aims at the nodes; the one before has checks


def search(seed: int, basic: bool = False) -> list[Commit]:
    """The log that the seed leads to; the same one each time. Raises Violation if it is wrong."""
    random = Random(seed)
    at_nodes = not basic and (seed + 1) % NODE_STORM_EVERY == 0
    checks = not basic and (seed + 2) % NODE_STORM_EVERY == 0
    world = LeasedWorld(random) if at_nodes else World(random)
    try:
        if isinstance(world, LeasedWorld):
            storm_the_nodes(world, random)
        else:
            _storm(world, random, Generator(random, basic, checks))
        _calm(world)
    except Exception as error:
        found = error if isinstance(error, Violation) else f"a crash, {error!r}"
        raise Violation(f"seed {seed}, after {len(world.log)} commits: {found}") from error
    return world.log


def _storm(world: World, random: Random, generator: Generator) -> None:
    world.nodes = {name: generator.heartbeat() for name in generator.nodes}
    world.ask([generator.config(), *(generator.submit() for _ in range(4))])

    def decide(instance: Instance) -> None:
        world.read(instance, random.choice([None, None, None, 1]))  # it may still be behind
        world.decide(instance)

    def land(instance: Instance) -> None:
        if world.flights:
            world.land(random.choice(world.flights))

    def lose_an_ack(instance: Instance) -> None:
        instance.awaits = None

    def lose_a_commit(instance: Instance) -> None:
        world.flights = [flight for flight in world.flights if flight.sender is not instance]
        instance.awaits = None

    def pass_time(instance: Instance) -> None:
        world.now_ms += random.choice([100, 500, 2_000])
        world.report()

    def jump_the_clock(instance: Instance) -> None:
        instance.skew_ms = random.choice([-60_000, -1_000, 0, 1_000, 60_000])

    def upset_a_node(instance: Instance) -> None:
        node = random.choice(generator.nodes)
        if node in world.stand_ins.silent_nodes or random.random() < 0.4:
            world.stand_ins.hear_again({node})
            world.nodes[node] = random.choice([world.nodes[node], generator.heartbeat()])
        else:
            world.stand_ins.silent_nodes.add(node)

    def submit(instance: Instance) -> None:
        world.ask([generator.submit() for _ in range(random.randint(1, 2))])

    weights: dict[Callable[[Instance], None], int] = {
        decide: 90,
        land: 50,
        submit: 10,
        pass_time: 10,
        lambda _: world.report(): 10,
        lambda _: world.ask([generator.change()]): 10,
        lambda _: world.post([random.choice(world.sent)]): 2,  # a client that heard no ack
        lambda instance: world.crash(instance, random.random() < 0.5): 2,
        lose_an_ack: 3,
        lose_a_commit: 2,
        jump_the_clock: 1,
        upset_a_node: 2,
        lambda _: world.ask(careless_answers(world.log, random)): 12 * generator.checks,
    }
    for step in random.choices(list(weights), list(weights.values()), k=STORM_STEPS):
        step(random.choice(world.instances))
    for instance in world.instances:
        check_indexes(instance.state)


def _calm(world: World) -> None:
    world.stand_ins.hear_again(set(world.nodes))
    while world.flights:
        world.land(world.flights[0])
    world.ask(
        [Errand("config.apply", {"manifests": [{"kind": "Node", "name": n} for n in world.nodes]})]
    )
    leaders = list({instance.writer: instance for instance in world.instances}.values())
    for instance in leaders:
        instance.skew_ms, instance.awaits = 0, None

    for _ in range(CALM_ROUNDS):
        world.report()
        world.ask(all_ready(world.truth))
        for instance in leaders:
            world.read(instance)
            if world.decide(instance):
                world.land(world.flights[0])
                break
        else:
            times = [world.stand_ins.next_due_ms(world.truth), *(i.wake_at_ms for i in leaders)]
            if not any(times):
                break
            world.now_ms = max(world.now_ms + 1, min(filter(None, times)))
    else:
        raise Violation("with no faults and no new input, decisions do not stop")

    if unanswered := [
        event["id"] for event in world.sent if event["id"] not in world.witness.answered
    ]:
        raise Violation(f"the request {unanswered[0]} is never answered")
    check_all_done(world.truth, world.now_ms)
    truth = fingerprint(world.truth)
    for instance in leaders:
        if fingerprint(instance.state) != truth:
            raise Violation(f"the state of {instance.writer} differs from a plain fold of the log")
