"""Whether a fact holds, has ended, is denied, or is only planned, wished, imagined or reported.

A small model often gets this wrong, so English cues in its sentence and in the source correct it. In other languages
the model's word stands.
"""

import re
from dataclasses import dataclass, replace

from factmill.agents.extraction.clauses import stems_of
from factmill.agents.extraction.quotes import words_of
from factmill.agents.temporal.vocabulary import in_other_language, likely_languages
from factmill.schemas import Modality


@dataclass(frozen=True, slots=True)
class Status:
    negated: bool = False
    hedged: bool = False
    ended: bool = False
    modality: Modality = "asserted"


# The values of `status` in a reply.
STATUSES = {
    "true": Status(),
    "no longer": Status(ended=True),
    "false": Status(negated=True),
    "unsure": Status(hedged=True),
    "planned": Status(modality="planned"),
    "cancelled": Status(negated=True, modality="planned"),
    "wished": Status(hedged=True, modality="wished"),
    "imagined": Status(hedged=True, modality="imagined"),
    "reported": Status(hedged=True, modality="reported"),
}


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("'", "['’]"), re.IGNORECASE)


NEGATION = _cue(r"\b(?:not(?! only| just)|never|cannot)\b|n't\b")
HEDGE = _cue(
    r"\b(?:maybe|perhaps|probably|possibly|reportedly|apparently|allegedly|supposedly|might|i think|i guess)\b"
    r"|(?-i:\bmay\b)"
)
_DOUBT = _cue(r"\b(?:thinking (?:of|about)|considering|not sure)\b")
_DENIAL = _cue(r"\b(?:den(?:y|ies|ied) that|(?:untrue|false) that)\b")
_NO_LONGER = _cue(r"\bno longer\b|(?:\bnot|n't)\b.{0,80}\bany ?(?:more|longer)\b")
_STOPPED = _cue(r"\b(?:(?:stopped|quit)(?= \w+ing\b)|g[ai]ven? up(?! on))|(?<!\bam )(?<!\bis )(?<!'m )\bused to\b")
# Just before the object of a relation.
_LEFT = _cue(
    r"\b(?:left|quit|divorced|sold|(?:resigned|retired|fired|laid off|divorced) (?:from|by)|"
    r"moved (?:out of|away from|from)|dropped out of) (?:(?:my|his|her|their|our|the|a) )?(?:job at )?$"
)
_FUTURE = _cue(
    r"\bwill\b|'ll\b|\bwon't|\b(?:going|plan(?:s|ning)?|about) to\b|"
    r"(?:\b(?:am|is|are)|'[ms]|'re) (?:not )?(?:moving|starting|joining)\b"
)
_CALLED_OFF = _cue(r"\b(?:fell through|called (?:it )?off|was going to|were going to)\b")
_MODALITIES: list[tuple[re.Pattern[str], Modality]] = [
    (_cue(r"\b(?:wish(?:es)?|hop(?:e|es|ing)|wants? to|dreams? of)\b|(?:\bwould|'d) (?:love|like) to\b"), "wished"),
    (_cue(r"^if\b|\b(?:what if|almost|nearly) (?!\d)(?=\w+ed\b|I\b|we\b)"), "imagined"),
    (_cue(r"\b(?:(?:I|we) heard|rumou?r|claim(?:s|ed) (?:that|to))\b"), "reported"),
]
# A fact is not false where the source has none of these, and has not ended where it speaks only of a beginning.
_NEGATIVE = _cue(
    r"\b(?:no(?:t|r|ne|pe|thing|body|where)?|never|neither|cannot|without|zero|off|false|wrong|cancel\w*|fell|"
    r"(?-i:den|un|dis|hat)\w+)\b|n't"
)
_BEGUN = _cue(r"\b(?:started|began|joined|moved to|became|born|founded|married|new)\b")
_OVER = _cue(r"\b(?:no|not|until|till|left|quit|used|once|then|before|former\w*|ex|ended|was married|from|for)\b|n't")
_PAST = _cue(
    r"\b(?:started|began|joined|moved|became|founded|married|left|quit|resigned)\b.*\b(?:ago|yesterday|last)\b"
)
_NEGATED_VERB = _cue(r"(?:\bnot|\bnever|n't) (\w{3,})")
_CONTRAST = _cue(r"\bbut\b|[;,]")
_NOT_DO = _cue(r"\b(does|do|did)(?: not|n't) (\w+)")
_NOT_ELSE = _cue(r"\b(?:no longer|never|not)\b ?|n't\b| ?\bany ?(?:more|longer)\b")
_ONLY_ENGLISH = words_of("the and that with this have you my it they she at for but")
_CONTRACTED = {"won't": "will", "can't": "can", "cannot": "can"}


def corrected(status: Status, sentence: str, source: str, target: str, *, is_relation: bool) -> Status:
    """`sentence` is the model's, `source` the clauses that it restates, and `target` the fact's object.

    A claim that says "wants to" or "might" itself is true as it stands. A relation has no words to say so with.
    """
    is_english = status.negated and (is_plainly_english(source) or _PAST.search(source))
    if is_english and not _NEGATIVE.search(f"{source} {sentence}"):
        status = replace(status, negated=False)
    if status.ended and _BEGUN.search(source) and not _OVER.search(source):
        status = replace(status, ended=False)
    if status.modality == "planned" and _PAST.search(source) and not (status.negated or _FUTURE.search(source)):
        status = replace(status, modality="asserted")
    lead, sentence_lead = _words_before(target, source), _words_before(target, sentence)
    if says_it_stopped(sentence) or (
        lead and (_STOPPED.search(lead) or (_is_negative(lead) and says_it_stopped(source)))
    ):
        return replace(status, ended=True, negated=False)
    if is_relation and (_LEFT.search(lead) or _LEFT.search(sentence_lead)) and not _is_negative(lead):
        status = replace(status, ended=True, negated=False)
    if _is_negative(sentence_lead or " ".join(sentence.split()[:5])) or _DENIAL.search(lead):
        # "Never use emojis" is a request that stands, and denies nothing.
        status = replace(status, negated=is_relation or not re.search(r"\b(?:wants|prefers|asks)\b", sentence))
    elif _is_negative(lead) and (is_relation or stems_of(" ".join(_NEGATED_VERB.findall(lead))) & stems_of(sentence)):
        status = replace(status, negated=True)
    if _CALLED_OFF.search(source) and not _CALLED_OFF.search("" if is_relation else sentence):
        return STATUSES["cancelled"]
    for cue, modality in _MODALITIES:
        if status.modality == "asserted" and cue.search(lead) and (is_relation or not cue.search(sentence)):
            status = replace(status, hedged=True, modality=modality)
    if status.modality == "asserted" and _FUTURE.search(lead or sentence_lead):
        status = replace(status, modality="planned")
    return replace(status, hedged=True) if HEDGE.search(lead or source) or _DOUBT.search(lead) else status


def is_plainly_english(text: str) -> bool:
    """Text too short to show its language is not."""
    if text.isascii() and len(_ONLY_ENGLISH & words_of(text)) > 1:
        return True
    return likely_languages(text) == ("en",) and not in_other_language(text)


def says_it_left(sentence: str, target: str) -> bool:
    return bool(_LEFT.search(_words_before(target, sentence)))


def says_it_stopped(words: str) -> bool:
    return bool(_NO_LONGER.search(words) or _STOPPED.search(words))


def affirmative(words: str) -> str:
    """English words without their negation: "does not eat" gives "eats"."""
    words = " ".join(_CONTRACTED.get(word.replace("’", "'"), word) for word in words.split())
    return " ".join(_NOT_ELSE.sub("", _NOT_DO.sub(_without_do, words)).split())


def _without_do(found: re.Match[str]) -> str:
    auxiliary, verb = found[1].lower(), found[2]
    if auxiliary != "does":
        return verb if auxiliary == "do" else f"did {verb}"
    if verb == "have":
        return "has"
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return verb + ("es" if re.search("(?:[sxzo]|[cs]h)$", verb) else "s")


def _is_negative(words: str) -> bool:
    return bool(NEGATION.search(words)) or "no longer" in words


def _words_before(target: str, text: str) -> str:
    """From the start of the target's clause up to the target. Empty if the text does not have it."""
    at = text.lower().rfind(target.lower()) if target else -1
    if at < 0 and target.split():
        at = text.lower().rfind(max(target.lower().split(), key=len))
    return _CONTRAST.split(text[:at])[-1].lstrip() if at > 0 else ""
