"""Keeps other turns' words out of a fragment's `rejected`, since they must go when those turns are retracted."""

from collections.abc import Sequence

from pydantic import JsonValue

from factmill.agents.extraction.quotes import SearchableText, stems_of
from factmill.agents.extraction.support import Support

_ANOTHER_TURN = "(words of another turn)"
_SENTENCES = ("quote", "raw_expression", "content")
WORDED = (*_SENTENCES, "text", "name", "from_entity", "to_entity", "subject", "predicate", "object")


def without_others_words(written: JsonValue, support: Support, others: Sequence[SearchableText]) -> JsonValue:
    borrowed = set().union(*(stems_of(other.text) for other in others))
    # Little words are anyone's.
    borrowed = {stem for stem in borrowed if len(stem) > 3 or not stem.isascii() or not stem.isalpha()}
    borrowed -= stems_of(f"{support.speaker}\n{support.source.text}")
    if not isinstance(written, dict):
        return _ANOTHER_TURN if stems_of(str(written)) & borrowed else written
    if "text" in written and stems_of(" ".join(str(written.get(key, "")) for key in WORDED)) & borrowed:
        return {"text": _ANOTHER_TURN, "relation": written.get("relation")}
    item = dict(written)
    for key in _SENTENCES:
        words = item.get(key)
        if isinstance(words, str) and not support.source.quote(words) and any(o.quote(words) for o in others):
            item[key] = _ANOTHER_TURN
            item.pop("evidence", None)
    return item
