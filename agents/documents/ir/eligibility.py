"""A trial's eligibility, cut into its criteria."""

import re
from collections.abc import Iterator

from pydantic import JsonValue

from factmill.agents.documents.ir.outline import Part
from factmill.schemas import ClinicalDocumentPayload

_HEADING = re.compile(
    r"(?i)[#*\s]{0,6}(?:(?:key|main|major|general|additional|patients?|subjects?|participants?) ){0,2}"
    r"(?P<kind>non[- ]?in|in|ex)clusion"
    r"(?:(?: criteria| criterion)(?P<whom>(?: for | \()[^:.]{1,80})?\**(?::|$)|\**(?::|$))\**"
)
# Also "Cohort A exclusion criteria:".
_NAMES_KIND = re.compile(r"(?i)[^:.]{1,80}\b(?P<kind>in|ex)clusion criteria[^:.]{0,80}:$")
_BULLET = re.compile(r"(?:[-*+•▪–]|\(?(?:\d{1,3}|[a-z])[.)])\s+")
_POPULATION = {"minimum_age": "Minimum age", "maximum_age": "Maximum age", "description": "Study population"}


def criteria(trial: ClinicalDocumentPayload) -> list[Part]:
    """A block for each criterion, which its claim's properties call `inclusion`, `exclusion` or `criterion`."""
    found = [*(("inclusion", text) for text in _limits(trial.population)), *_listed(trial.eligibility, "criterion")]
    return [
        Part("eligibility", text, "Eligibility", properties={"trial": trial.nct_id, "eligibility": kind})
        for kind, text in found
        if any(map(str.isalnum, text))
    ]


def _limits(population: dict[str, JsonValue]) -> Iterator[str]:
    """Those that a registry keeps in fields."""
    yield from (f"{label}: {population[name]}" for name, label in _POPULATION.items() if population.get(name))
    if (sex := str(population.get("sex") or "all").lower()) != "all":
        yield f"Sex: {sex}"


def _listed(value: JsonValue, kind: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield from _in_text(value, kind)
    elif isinstance(value, list):
        for item in value:
            yield from _listed(item, kind)
    elif isinstance(value, dict):
        for name, item in value.items():
            if named := re.match(r"(?i)(in|ex)clu", name):
                yield from _listed(item, _kind(named[1]))
            elif isinstance(item, list | dict) or re.search(r"(?i)criteri|text", name):
                yield from _listed(item, kind)
            elif item is not None:
                yield kind, f"{name.replace('_', ' ')}: {item}"


def _kind(prefix: str) -> str:
    return "inclusion" if prefix.lower() == "in" else "exclusion"


def _in_text(text: str, kind: str) -> Iterator[tuple[str, str]]:
    """An indented item stays with the criterion above it: "any of:" and its list say something only together."""
    held: list[str] = []
    indent, whom = 0, ""
    for line in text.splitlines():
        if not (words := line.strip()):
            continue
        depth, bullet = len(line) - len(line.lstrip()), _BULLET.match(words)
        item = words[bullet.end() :] if bullet else words
        heading = _HEADING.match(item) or _NAMES_KIND.match(item)
        if held and not heading and (depth > indent or (not bullet and words[0].islower())):
            held.append(words)
            continue
        if held:
            yield kind, whom + "\n".join(held)
        if heading:
            kind, item = _kind(heading["kind"]), item[heading.end() :].strip()
            # Criteria under "Inclusion criteria for donors:" are not the trial's as a whole.
            whom = f"{heading[0].strip('#*: ')}: " if heading.re is _NAMES_KIND or heading["whom"] else ""
        held, indent = [item] if item else [], depth
    if held:
        yield kind, whom + "\n".join(held)
