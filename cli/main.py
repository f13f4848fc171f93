"""The table of commands, and how an error becomes one line and an exit code."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from ..events.errors import RotaError, first_cause
from .core_nats import load_core_nats, without_websockets
from .rendering.terminal import note

if TYPE_CHECKING:  # it is loaded once `main` has turned the garbage collector off
    import typer

# Services and replays make many short-lived objects beside a large state, and hardly any cycles.
GC_THRESHOLDS = (20_000, 20, 50)
_CALLED_IN_LOOPS = ("submit", "sbatch")  # by workflow tools, thousands of times


class Command(NamedTuple):
    module: str
    function: str  # or a `typer.Typer`, for a command that has its own commands
    help: str
    foreign_flags: bool = False  # flags that it does not declare reach it as arguments
    flags_first: bool = False  # from its first argument on, no word is taken for a flag


COMMANDS = {
    "demo": Command("demo", "demo", "Watch two teams share a real cluster for a minute."),
    "up": Command("up", "up", "Run a whole cluster on this machine."),
    "serve": Command("serve", "serve", "Run services against a NATS server."),
    "agent": Command("agent", "agent", "Run this machine's pods."),
    "notifier": Command("notifier", "notifier", "Tell users of their jobs, by mail or a webhook."),
    "kube": Command("kube", "kube", "Queue a Kubernetes cluster's Jobs and Pods."),
    "dispatch": Command("dispatch", "dispatch", "Run a queue's workloads on other clusters."),
    "apply": Command("config", "apply", "Create or change queues and other config."),
    "delete": Command("config", "delete", "Delete a queue or other config."),
    "convert": Command("convert", "convert", "Print Kueue or YARN config as rota's."),
    "submit": Command(
        "submit", "submit", "Queue a command, or a file's workloads.", flags_first=True
    ),
    "sbatch": Command(
        "sbatch", "sbatch", "Queue a Slurm batch script.", foreign_flags=True, flags_first=True
    ),
    "slurm": Command("slurm", "app", "Install sbatch, squeue and Slurm's other commands."),
    "run": Command("shells", "run", "Wait for room, and run a command attached.", flags_first=True),
    "exec": Command("shells", "enter", "Run a command or a shell inside a running job."),
    "get": Command("get", "get", "List workloads, queues, nodes, windows or the config."),
    "logs": Command("logs", "logs", "Print a workload's output."),
    "wait": Command("workloads", "wait", "Wait for workloads to end, and exit as they did."),
    "cancel": Command("workloads", "cancel", "Stop workloads for good."),
    "requeue": Command("workloads", "requeue", "Stop workloads and queue them again."),
    "signal": Command("shells", "send_signal", "Send a signal to running workloads."),
    "update": Command("workloads", "update", "Change a queue, priority, time limit or count."),
    "hold": Command("workloads", "hold", "Keep workloads from being admitted."),
    "release": Command("workloads", "release", "Let held workloads be admitted."),
    "check": Command("check", "check", "Answer an admission check, or list who waits for it."),
    "explain": Command("explain", "explain", "Say why a workload waits, and when it will start."),
    "status": Command("status", "status", "Show services, nodes and the queue tree."),
    "dashboard": Command("dashboard", "dashboard", "Print your own link to the dashboard."),
    "doctor": Command("doctor", "doctor", "Check disks, clocks, versions, NATS and certificates."),
    "watch": Command("watch", "watch", "Print facts as they happen."),
    "history": Command("history", "history", "Print what happened, and who asked for it."),
    "usage": Command("usage", "usage", "Report resource-hours over a period."),
    "drain": Command("nodes", "drain", "Take nodes out of service."),
    "resume": Command("nodes", "resume", "Put nodes back in service."),
    "audit": Command("audit", "app", "Verify, export or import the log."),
    "backup": Command("backup", "backup", "Save all that a restore needs, while it runs."),
    "restore": Command("backup", "restore", "Bring a backup back, into a new home."),
    "access": Command("access", "app", "Add, list or revoke credentials."),
    "simulate": Command("simulate", "simulate", "Run scenarios or a trace on a virtual clock."),
    "whatif": Command("whatif", "whatif", "Replay the cluster's history under another config."),
    "tune": Command("tune", "tune", "Say which change of policy would have cut waits most."),
    "schema": Command("schema", "schema", "Print JSON Schemas and an AsyncAPI document."),
}


def main() -> NoReturn:
    # Looking for garbage while modules load, and again at exit, took a sixth of a submit's time.
    gc.set_threshold(*GC_THRESHOLDS)
    gc.disable()  # until the command starts
    exit_code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(exit_code)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and give its exit code."""
    try:
        # While a shell completes a line, the words arrive in the environment.
        line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS") or ""
        build_app([*arguments, *line.split()[1:], ""][0])(arguments, prog_name="rota")
    except SystemExit as exit:
        return int(exit.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("ROTA_DEBUG"):
            raise
        return _report(first_cause(error))
    return 0


def build_app(chosen: str) -> "typer.Typer":
    """Only the `chosen` command is imported. The others are names, for help and suggestions."""
    import typer

    app = typer.Typer(
        help="Decides whose job runs next on a shared cluster, and can prove why.",
        no_args_is_help=True,
        rich_markup_mode=None,  # importing Rich would double the time that help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help"], "max_content_width": 100},
    )
    app.callback()(_nothing)
    if chosen in COMMANDS:
        _add(app, chosen, COMMANDS[chosen])
    else:
        for name, command in COMMANDS.items():
            app.command(name, help=command.help, short_help=command.help)(_nothing)
    return app


def _add(app: "typer.Typer", name: str, command: Command) -> None:
    import typer

    from .adapt import adapt

    if name in _CALLED_IN_LOOPS:
        load_core_nats()
    with without_websockets():
        module = import_module(f".commands.{command.module}", __package__)
    target: typer.Typer | Callable[..., Any] = getattr(module, command.function)
    if isinstance(target, typer.Typer):
        group = typer.Typer(help=command.help, no_args_is_help=True, rich_markup_mode=None)
        for inner in target.registered_commands:
            assert inner.callback
            group.command(inner.name, help=inner.help)(adapt(inner.callback))
        app.add_typer(group, name=name)
        return
    parsing = {
        "ignore_unknown_options": command.foreign_flags,
        "allow_extra_args": command.foreign_flags,
        "allow_interspersed_args": not command.flags_first,
    }
    register = app.command(name, help=target.__doc__ or command.help, context_settings=parsing)
    register(adapt(target, short_flags=not command.foreign_flags))


def _nothing() -> None:
    pass


def _report(error: BaseException) -> int:
    if isinstance(error, RotaError):
        for line in str(error).splitlines():
            note(f"rota: {line}")
        return error.exit_code
    if isinstance(error, OSError) and error.strerror:
        note(f"rota: {error.filename}: {error.strerror}" if error.filename else f"rota: {error}")
    else:
        note(f"rota: internal error: {error!r} (ROTA_DEBUG=1 shows where)")
    return 1
