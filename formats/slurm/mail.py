"""`--mail-type` and `--mail-user`, as a workload's `notify`."""

from ...events import limits
from ...events.errors import Invalid
from ...events.notices import Occasion, is_recipient
from .options import Options

_TYPES: dict[str, list[Occasion]] = {
    "BEGIN": ["started"],
    "END": ["ended"],
    "FAIL": ["failed"],
    "REQUEUE": ["requeued"],
    "INVALID_DEPEND": ["unmet"],
    "ALL": ["started", "ended", "failed", "requeued", "unmet"],
    "TIME_LIMIT": ["timedOut"],
    "TIME_LIMIT_90": ["limit90"],
    "TIME_LIMIT_80": ["limit80"],
    "TIME_LIMIT_50": ["limit50"],
    "STAGE_OUT": [],  # of burst buffers, which no job here has
    "ARRAY_TASKS": [],
    "NONE": [],
}


def notify_key(options: Options) -> dict[str, object] | None:
    """As in Slurm, a mistake in these flags stops a job only if no type at all is known."""
    types = options.get("mail-type", _parse_types) or []
    if unknown := [word for word in types if word not in _TYPES]:
        options.pass_over("mail-type", f" for {unknown[0][:40]!r}, which is no type")
    while "NONE" in types:
        types = types[types.index("NONE") + 1 :]
    when = list(dict.fromkeys(each for word in types for each in _TYPES.get(word, ())))
    if not when:
        return None
    given = options.get("mail-user", _parts) or []
    to = list(filter(is_recipient, given))[: limits.RECIPIENTS]
    if left_out := [each for each in given if each not in to]:
        instead = "" if to else "; the job's owner is told"
        options.pass_over("mail-user", f" for {left_out[0][:80]!r}{instead}")
    keys = {"when": when, "to": to, "each": "ARRAY_TASKS" in types}
    return {key: value for key, value in keys.items() if value}


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _parse_types(text: str) -> list[str]:
    types = _parts(text.upper())
    if not _TYPES.keys() & types:
        raise Invalid(f"{text[:40]!r} is not one of {', '.join(_TYPES)}")
    return types
