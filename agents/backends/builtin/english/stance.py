"""Whether a clause asserts, denies, doubts or merely imagines what it says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause, parse
from factmill.agents.backends.builtin.english.words import Word

_HEDGES = lexicon.word_set(
    "maybe perhaps probably possibly apparently supposedly reportedly allegedly presumably might may"
)
_REPORTS = re.compile(
    r"(?:(?:do|did|have|has|am|is|are) )?(?P<not>not |never )?(?:\w+ly |pretty |also )?"
    r"(?:think|thinks|believe|believes|guess|suppose|suspect|reckon|hear|heard|sure|(?P<doubt>doubt)|"
    r"says?|said|(?:told|tells) (?:me|us)|seems(?: like)?|looks like)(?: that| if| whether)? "
)
_WISHES = re.compile(
    r"\b(?:(?:want|hop|plan|wish|dream|intend|aim|tr[yi]|appl[yi]|consider|refus|declin|pretend|fail)\w* (?:to|of|on|"
    r"\w+ing)|"
    r"think\w* (?:of|about)|thought (?:of|about)|would|should|could|must|almost|nearly|need\w* to|wish\w*|hop(?:e|es|"
    r"ing|efully)|"
    r"asked \w* ?to|supposed to|about to|whether|if|imagine|suppose|let 's|let us)\b"
)
_TAG = re.compile(r", (?:right|correct|no|huh|eh|yeah|(?:is|are|was|were|do|does|did|has|have)(?: not)? \w+) \?$")


@dataclass(frozen=True, slots=True)
class Stance:
    negated: bool = False
    hedged: bool = False
    # "No longer", "used to": it held once.
    ended: bool = False
    # Denied from outside the clause, as in "I doubt that …", so that its own words say the opposite.
    doubted: bool = False


def asserted_part(sentence: Sequence[Word]) -> tuple[Sequence[Word], bool]:
    """What is left once questions and suppositions are gone, and whether it asks to be confirmed."""
    lows = [word.low or "_" for word in sentence]
    if lows and lows[0] in ("if", "unless", "suppose", "imagine"):
        return (), False
    if "?" not in lows[-3:]:
        is_inverted = len(lows) > 2 and lows[0] in lexicon.AUXILIARIES and lows[1] in lexicon.SUBJECTS
        is_open = len(lows) > 2 and lows[0] in lexicon.QUESTION_WORDS and lows[1] in lexicon.AUXILIARIES
        return () if is_inverted or is_open else sentence, False
    if tag := _TAG.search(" ".join(lows)):
        return sentence[: -len(tag[0].split())], True
    # "I moved to Graz, did you know?" still says something.
    for index in range(len(lows) - 2, 2, -1):
        if lows[index] in (",", "-", "–", "—", ";") and lows[0] not in lexicon.AUXILIARIES | lexicon.QUESTION_WORDS:
            following = lows[index + 1]
            if lows[index] != "," or following in lexicon.AUXILIARIES or following in lexicon.QUESTION_WORDS:
                return sentence[:index], False
    return (), False


def take_stance(clause: Clause, *, unsure: bool) -> tuple[Clause, Stance]:
    """The clause without any "I think" or "Ines told me", and how it is meant."""
    doubted = False
    if inner := _reported(clause):
        clause, doubted = inner
        unsure = True
    lows = [word.low for word in clause.words]
    group = {word.low for word in verb_group(clause)}
    after = lows[clause.verb + len(verb_group(clause)) :][:2]
    line = " ".join(lows)
    denied = bool(group & {"not", "never"}) and "not only" not in line
    denied = (
        denied
        or (len(after) > 1 and after[0] == "no" and after[1] not in ("to", ","))
        or lows[clause.subject] == "neither"
    )
    ended = "no longer" in line or (denied and bool(re.search(r"\bany ?(?:more|longer)\b", line)))
    hedged = unsure or bool(_HEDGES.intersection(lows)) or bool(re.search(r", i (?:think|believe|guess)$", line))
    used_to = "used" in group and not group & lexicon.BE and "used to" in line
    return clause, Stance((denied and not ended) != doubted, hedged, ended or used_to, doubted)


def _reported(clause: Clause) -> tuple[Clause, bool] | None:
    rest = clause.words[clause.verb :]
    if not (report := _REPORTS.match(" ".join(word.low or "_" for word in rest))):
        return None
    words = rest[len(report[0].split()) :]
    inner = parse(words, words[0].start, clause.end)
    if not inner.has_verb or words[0].low in lexicon.PREPOSITIONS:
        return None
    return inner, bool(report["not"] or report["doubt"]) and "sure" not in report[0]


def verb_group(clause: Clause) -> list[Word]:
    """From the first auxiliary to the main verb, with the adverbs between: "has never really liked"."""
    group: list[Word] = []
    auxiliary = None
    for word in clause.words[clause.verb :]:
        if word.low in ("not", "never") or (auxiliary != "" and (lexicon.is_adverb(word.low) or word.low == "no")):
            group.append(word)
        elif auxiliary is None or (auxiliary and lexicon.verb_forms(word.low) & _follows(auxiliary)):
            group.append(word)
            auxiliary = word.low if word.low in lexicon.AUXILIARIES | lexicon.BE else ""
        else:
            break
    while len(group) > 1 and group[-1].low not in ("not", "never", "longer") and not lexicon.verb_forms(group[-1].low):
        group.pop()
    return group


def _follows(auxiliary: str) -> set[str]:
    if auxiliary in lexicon.BE:
        return {"VBG", "VBN"}
    return {"VBN"} if auxiliary in ("have", "has", "had") else {"VB"}


def is_imagined(words: Sequence[str]) -> bool:
    """Whether what follows these words is a wish, a plan or a condition."""
    return bool(_WISHES.search(" ".join(words)))
