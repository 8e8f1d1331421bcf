"""Short conversations go through every agent with `builtin`, and the memory that they leave is checked.

The cases are in the `.txt` files beside this one, and are model-written and model-labelled. `## kind/name` starts a
case. Its turns are `speaker: text`, a month apart from 10 January 2025. Its checks use regular expressions:

    + RE       a claim that holds matches      - RE     no claim that holds matches
    ? RE       some claim matches              ! RE     no output matches
    @ RE DAY   a matching claim has this `valid_at`; `null` if none may have one
    # N RE     exactly N entities have a matching name
"""

import asyncio
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from factmill.streams import DirectRunner
from tests.support.outputs import current, values


@dataclass
class Case:
    turns: list = field(default_factory=list)
    checks: list = field(default_factory=list)


def read_cases():
    cases = {}
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        for block in re.split(r"^## ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
            name, *lines = filter(None, block.splitlines())
            case = cases[f"{path.stem}/{name}"] = Case()
            for line in lines:
                if re.match(r"[-+?!@#] ", line):
                    case.checks.append((line[0], line[2:]))
                else:
                    case.turns.append(line.replace("\\n", "\n").split(": ", 1))
    return cases


CASES = read_cases()


async def remember_all():
    memories = defaultdict(lambda: defaultdict(list))
    async with DirectRunner() as runner:
        for name, case in CASES.items():
            for month, (speaker, text) in enumerate(case.turns, 1):
                said = {"speaker": speaker, "content": text, "timestamp": f"2025-{month:02}-10T09:00:00Z"}
                await runner.send("fragments", said | {"id": str(month), "group_id": name, "conversation_id": "c"})
        found = {topic: (await current(runner, topic)).values() for topic in ("claims", "entities", "dead-letters")}
        found["extractions"] = await values(runner, "extractions")
    for topic, records in found.items():
        for record in records:
            memories[record["group_id"]][topic].append(record)
    return memories


@pytest.fixture(scope="module")
def memories():
    return asyncio.run(remember_all())


def holds(claim):
    is_over = (claim["invalid_at"] or "9999") < "2026"
    return claim["status"] == "active" and not (claim["negated"] or claim["hedged"] or is_over)


def described(claim):
    return "{subject} {predicate} {object} | {raw_expression}".format(**claim)


def passes(sign, argument, memory):
    def claims(pattern):
        return [claim for claim in memory["claims"] if re.search(pattern, described(claim), re.IGNORECASE)]

    match sign:
        case "+" | "-":
            return any(holds(claim) for claim in claims(argument)) == (sign == "+")
        case "?":
            return bool(claims(argument))
        case "!":
            return not re.search(argument, json.dumps(memory, ensure_ascii=False), re.IGNORECASE)
        case "@":
            pattern, day = argument.rsplit(" ", 1)
            starts = [claim["valid_at"] for claim in claims(pattern)]
            return set(starts) == {None} if day == "null" else any((start or "").startswith(day) for start in starts)
    count, pattern = argument.split(" ", 1)
    names = [entity["name"] for entity in memory["entities"] if not entity["merged_into"]]
    return sum(bool(re.search(pattern, name, re.IGNORECASE)) for name in names) == int(count)


@pytest.mark.parametrize("name", CASES)
def test_a_conversation_leaves_the_right_memory(name, memories):
    memory = memories[name]

    failed = [check for check in CASES[name].checks if not passes(*check, memory)]

    assert not memory["dead-letters"]
    assert not failed, [(described(claim), holds(claim)) for claim in memory["claims"]]
