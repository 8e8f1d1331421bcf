"""Finds a relation that has no everyday wordings, going by the phrase and the types that its ontology gives it."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.entity_types import noun_of
from factmill.agents.text.words import stem
from factmill.schemas import Ontology, RelationType

Verdict = Literal["holds", "ends", "unrelated", "unknown"]


def root(word: str) -> str:
    """Alike for "assign", "assigned", "reassigned" and "assignee"."""
    base = lexicon.lemma(word)
    is_repeated = len(base) > 6 and base[:2] == "re" and lexicon.verb_forms(base[2:])
    return stem(base[2:] if is_repeated else base)[:5]


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(root, words.split()))


# Verbs that give something a value, whatever the value is of.
_SETS = (
    "move switch change set put mark make go get become stay remain keep upgrade downgrade escalate raise lower bump "
    "increase decrease reduce cut drop grow expand promote demote update renew migrate use run sign subscribe classify "
    "flag rate list log file open create total count new current"
)
_HANDS_OVER = "hand pass give move transfer route send escalate go"
_REVERSES = "cancel leave remove unassign"
_INSTEAD = ("than", "not", "of", "about", "like")


class OwnPhrase:
    def __init__(self, kind: RelationType, ontology: Ontology, value_types: Collection[str]) -> None:
        words = re.findall(r"[a-z]+|[AB]", kind.sentence("\0", "\1").lower().translate({0: " A ", 1: " B "}))
        content = [word for word in words if word not in lexicon.FUNCTION_WORDS and word not in ("A", "B")]
        self.cues = frozenset(map(root, content)) or frozenset(words) - lexicon.BE - {"A", "B"}
        self.links = lexicon.PREPOSITIONS.intersection(words)
        before_b = [word for word in words[: words.index("B")] if word not in lexicon.ARTICLES] if "B" in words else []
        self._link = before_b[-1] if before_b and before_b[-1] in self.links else None
        nouns = " ".join(noun_of(each) for each in ontology.entity_types if each.name in (*kind.domain, *kind.range))
        self._nouns = _stems(nouns)
        # All that a clause may say and still state this relation and nothing else.
        self.words = self.cues | self._nouns | _stems(f"{_SETS} {_HANDS_OVER}")
        rivals = [
            other
            for other in ontology.relation_types
            if other is not kind and any(other.allows(a, b) for a in kind.domain for b in kind.range)
        ]
        # "{from} opened {to}" tells of one deed, which no other verb states.
        self._is_deed = not lexicon.AUXILIARIES.intersection(words) and any(
            "VBD" in lexicon.verb_forms(word) for word in content[:1]
        )
        self._is_typed = bool(kind.domain and kind.range)
        # A priority beside a ticket can only be that ticket's priority, whatever the verb.
        self.takes_value = self._is_typed and not rivals and set(kind.range) <= set(value_types)

    def read(self, tokens: Sequence[str], verb: str) -> Verdict:
        """`tokens` are a clause's, with A and B for the two ends, and `verb` is its main verb."""
        if not self._is_typed:
            return "unknown"
        a, b = tokens.index("A"), tokens.index("B")
        lead = [token for token in tokens[:b] if token not in lexicon.ARTICLES and root(token) not in self._nouns]
        link = lead[-1] if lead else ""
        between = [root(token) for token in tokens[min(a, b) + 1 : max(a, b)] if _is_content(token)]
        is_plain = self.words.issuperset(between) and "," not in tokens[min(a, b) : max(a, b)][2:]
        if self._is_deed and (root(verb) not in self.cues or b < a):
            return "unknown"
        if self.takes_value:
            if link in _INSTEAD and not (link == "of" and root(tokens[b - 2]) in self.words) and lead[-2:-1] != ["is"]:
                return "unrelated"
            if root(verb) in _stems(_REVERSES) and not set(between) - self.words - {root(verb)}:
                return "ends"
            is_set = verb in lexicon.BE | lexicon.AUXILIARIES or root(verb) in self.words
            if not (is_plain and (is_set or not between)):
                return "unknown"
            return "ends" if link in ("from", "off") else "holds"
        is_cued = root(verb) in self.cues or (self._link == "to" and root(verb) in _stems(_HANDS_OVER))
        if not (self._link and is_cued):
            return "unknown"
        if a < b and is_plain and link in (self._link, "from"):
            return "holds" if link == self._link else "ends"
        # The phrase's preposition points at someone else: "I assigned it to Omar".
        return "unrelated" if self._link in tokens and link != self._link else "unknown"


def _is_content(token: str) -> bool:
    return token.islower() and token not in lexicon.FUNCTION_WORDS and not lexicon.is_adverb(token)
