"""An explanation as it is read, in `rota explain` and on the dashboard."""

from typing import NamedTuple

from ...events.plurals import counted
from ...events.queries import Document


class Line(NamedTuple):
    text: str
    command: str | None = None  # that does what the text advises


class Section(NamedTuple):
    title: str | None  # the first has none
    lines: list[Line]


def explanation_words(explanation: Document) -> list[Section]:
    place, start = explanation["place"], explanation["start"]
    lead = [explanation["summary"]]
    if place:
        lead.append(
            f"It is number {place['position']} of {place['of']} waiting in {place['queue']}."
        )
    if start:
        lead.append(start["message"])
    holders = [_holder(each) for each in explanation["holders"]]
    if explanation["moreHolders"]:
        holders.append(f"and {explanation['moreHolders']} more")
    sections = [
        Section(None, list(map(Line, lead))),
        Section("It lacks" if place else "To grow, it lacks", _messages(explanation["lacks"])),
        Section("That is held by", list(map(Line, holders))),
        Section("To start sooner", _messages(explanation["advice"])),
        Section("Preemptions", _messages(explanation["preemptions"])),
    ]
    return [section for section in sections if section.lines]


def _messages(items: list[Document]) -> list[Line]:
    return [Line(item["message"], item.get("command")) for item in items]


def _holder(holder: Document) -> str:
    count = holder["workloads"]
    name = holder["name"] or f"{counted(count, 'workload')} of other namespaces"
    holds = ", ".join(f"{resource} {amount}" for resource, amount in holder["holds"].items())
    until = f"until {holder['until']}" if holder["until"] else "with no time limit"
    return f"{name} in {holder['queue']}: {holds}, {until}"
