"""Made-up chat turns that the stub model finds things in."""

import random
from typing import Any

_PEOPLE = ("Ines", "Omar", "Wanda", "Keiko", "Bruno", "Thandi", "Piotr", "Lucia")
_EMPLOYERS = ("Orbel", "Halden", "Norvik", "Kestrel", "Quillon", "Zephyra")
_SPEAKERS = ("Ana", "Ben", "Chioma")
_PASTIMES = ("bees", "goats", "diaries", "orchids")


def turn(number: int, groups: int, chance: random.Random, *, with_claim: bool = True) -> dict[str, Any]:
    """Each text is unique, so that the stub can tell when it is asked about one twice."""
    first, second = chance.sample(_PEOPLE, 2)
    text = (
        f"I caught up with the others at lunch, and it turns out that {first} works at {chance.choice(_EMPLOYERS)} "
        f"these days, while {second} works at {chance.choice(_EMPLOYERS)} and seems happy there. "
    )
    if with_claim:
        text += f"Also, {first} keeps {chance.choice(_PASTIMES)}, which nobody knew. "
    return {
        "id": f"f{number}",
        "group_id": f"group-{number % groups}",
        "speaker": chance.choice(_SPEAKERS),
        "timestamp": "2025-03-03T09:00:00Z",
        "content": f"{text}(note {number})",
    }
