"""The labelled pairs of turns in this folder."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_HERE = Path(__file__).parent
_SELF = {"who": "I", "whose": "my", "s": "", "es": "", "ies": "y", "is": "am", "has": "have"}
_OTHERS = ("my mum", "mum", "my brother", "my colleague", "my wife", "Piet", "Sunil", "Nora")
_TIMES = ("", "", " yesterday", " yesterday", " last week", " this morning", " on Sunday", " today")
_UNDATED = ("no longer", "any more", "used to", " is ", "last ", "yesterday", "Monday")
_MARKS = ("", "", " now", " now", " these days")


class Example(NamedTuple):
    earlier: str
    later: str
    # R (replaces), E (ends), F (fulfils) or N (none of these).
    label: str


def lines(name: str | Path) -> list[list[str]]:
    """The fields of each line but the first, which describes the file."""
    return [line.split(" | ") for line in (_HERE / name).read_text(encoding="utf-8").splitlines()[1:]]


def written(pattern: str) -> Iterator[Example]:
    """Those in examples/, as the judge shows them: it names only the speaker of an earlier turn who is someone else."""
    for path in sorted(_HERE.glob(f"examples/{pattern}.txt")):
        for earlier, *turns in lines(path):
            for label, later in (turn.split(" ", 1) for turn in turns):
                shown = earlier.removeprefix("Ben: ") if later.startswith("Ben: ") else earlier
                yield Example(shown, later.removeprefix("Ben: "), label)


def _person(name: str) -> dict[str, str]:
    return {"who": name, "whose": f"{name}'s", "s": "s", "es": "es", "ies": "ies", "is": "is", "has": "has"}


def filled(rounds: int) -> Iterator[Example]:
    """Those of frames.txt. Each has a twin about another person or thing, which teaches what the change is of."""
    for label, earlier, laters, values, *things in lines("frames.txt"):
        for _ in range(rounds):
            later = random.choice(laters.split("; "))
            is_present = label in "RN" and "ed " not in later and not any(mark in later for mark in _MARKS if mark)
            is_event = (label in "EF" or "ed " in later) and not any(one in later for one in _UNDATED)
            later += random.choice(_MARKS if is_present else _TIMES if is_event else [""])
            what, new = random.sample(values.split(", "), 2)
            it, other = random.sample(things[0].split(", "), 2) if things else ("", "")
            first, second = _SELF, _person(random.choice(_OTHERS))
            first, second = (second, first) if random.random() < 0.25 else (first, second)
            same = first | {"what": what, "new": new, "it": it}
            yield Example(earlier.format(**same), later.format(**same), label)
            twins = [second] * ("{who" in earlier) + [{"it": other}] * bool(it) + [{"what": new}] * (label in "EF")
            if twins and label != "N":
                yield Example(earlier.format(**same), later.format(**same | random.choice(twins)), "N")
