"""Turns a clause into a claim that can be read on its own, unless it is small talk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.stance import is_imagined, verb_group
from factmill.agents.backends.builtin.english.words import Word, render
from factmill.agents.backends.builtin.reading import Assertion

_VAGUE_SUBJECTS = lexicon.word_set("this that these those things all let") | lexicon.QUESTION_WORDS
_VAGUE_SUBJECTS |= lexicon.PRONOUNS - {"one", "nobody", "everyone"}
_AMOUNTS = frozenset({"a lot", "lots", "so much", "a lot of things", "a lot of stuff"})
_PRAISE = lexicon.word_set(
    "great nice cool awesome amazing wonderful fantastic incredible lovely cute fun exciting inspiring beautiful glad "
    "super"
)
_VERDICTS = _PRAISE | lexicon.word_set(
    "good sweet interesting fine ok okay right true key best special sorry sure happy excited stoked thankful grateful "
    "so such really very pretty well here there too much a an the lot tough rough hard important awful perfect"
)
_PLEASANTRY = re.compile(
    r"(?:(?:am|is|are|will|would|be|do|have|can|not|\w+ly|just|so|also|always) )*"
    r"(?:agreed$|agree|bet|hope|appreciate|thank|wait|imagine|mean|understand|wonder|guess|glad|sorry|sure|"
    r"(?:believe|think) (?!in |about |of )|"
    r"(?:know|see|get|got|do|try|love|like)(?: it| that| this| what .*| how .*)?$|keep (?:you|that|it)|let you|"
    r"look(?:ing)? forward|(?:have|need|got) to (?:go|run)$)\b"
)
# A remark on the conversation itself. It is the whole predicate, so "I made a mistake on my tax return" is kept.
_REPAIR = re.compile(
    r"(?:(?:have|had|may|might|must|just|\w+ly) )*"
    r"(?:got(?:ten)? (?:something|that|this|it|one thing) wrong|(?:was|am|were) (?:wrong|mistaken)|misspoke|"
    r"misremembered|mistyped|made a (?:mistake|typo)|stand corrected|take (?:that|it) back|"
    r"mixed (?:that|it|things|something) up|forgot to (?:say|mention|add))(?: (?:earlier|before|there|above|_))?"
)
_DECISION = re.compile(r"\b(?:decided|decides?|chose|chosen|agreed|opted|resolved|settled on|approved|rejected)\b")
_OUTCOME = re.compile(r"\b(?:resulted|led to|succeeded|failed|won|ended up|paid off|turned out)\b")
_OBSERVATION = re.compile(r"\b(?:noticed|observed|saw|spotted|seems?|appears?|feels?|felt)\b")
_PARTICLES = lexicon.word_set("up down out off away back over")
_DENIALS = lexicon.word_set("not never")
_RANGE_LINKS = lexicon.word_set("and to until till through - –")
_BEFORE_DATES = lexicon.word_set("in on since until at between from ,")
_MONTHS = lexicon.word_set("january february march april may june july august september october november december")
_LONGEST = 60


@dataclass(frozen=True, slots=True)
class Proposition:
    content: str
    subject: str
    predicate: str
    object: str
    claim_type: str
    chance: float


def propose(assertion: Assertion) -> Proposition | None:
    clause = assertion.clause
    if not clause.has_verb or not clause.subject_words or len(clause.words) > _LONGEST or _is_small_talk(clause):
        return None
    if _is_specific(clause):
        clause = _with_something(clause)
    if not _stands_alone(clause):
        return None
    words, group = clause.words, verb_group(clause)
    end = clause.verb + len(group)
    while end < len(words) - 1 and end < clause.verb + len(group) + 2 and _extends_verb(words[end], words[end + 1]):
        end += 1
    rest = _without_dates(words[end:])
    subject = render(clause.subject_words)
    predicate = _predicate(clause, words[clause.verb : end])
    content = _sentence(render(words, keep_pronouns=True))
    if assertion.stance.doubted:
        content = f"It is doubted that {render(words, keep_pronouns=True)}."
    is_anchored = any(word.is_thing for word in clause.subject_words)
    chance = 0.8 if is_anchored else 0.6
    if assertion.stance.hedged or is_imagined([word.low for word in group]):
        chance = 0.5
    return Proposition(content, subject, predicate, render(rest).removeprefix("no "), _type(group, words), chance)


def _is_specific(clause: Clause) -> bool:
    return any(word.kind == "name" and word.label != "PER" for word in clause.words)


def _with_something(clause: Clause) -> Clause:
    """A clause like "I bought it in Paris" is worth keeping even when "it" is a picture that we cannot see."""
    at = clause.verb + len(verb_group(clause))
    if at == len(clause.words) or clause.words[at].low != "it" or clause.words[at].referents:
        return clause
    words = list(clause.words)
    words[at] = Word("something", words[at].start, words[at].end, low="something")
    return replace(clause, words=words)


def _is_small_talk(clause: Clause) -> bool:
    words, is_specific = clause.words, _is_specific(clause)
    is_gushing = any(word.low in _PRAISE for word in words)
    if is_gushing and not any(word.referents for word in words):
        return True
    if any(word.low in ("you", "your", "yours", "yourself", "ya") for word in words) and not is_specific:
        return True
    predicate = [word.low or "_" for word in words[clause.verb :]]
    is_speaker = clause.subject_words[0].low in ("i", "we")
    if is_speaker and not is_specific and _REPAIR.fullmatch(" ".join(predicate)):
        return True
    pleasantry = _PLEASANTRY.match(" ".join(predicate))
    if pleasantry and is_speaker and (not is_specific or pleasantry[0].endswith("wait")):
        return True
    if predicate[0] in ("sounds", "sound", "looks", "look", "seems") and (is_gushing or predicate[1:2] == ["like"]):
        return True
    complement = predicate[len(verb_group(clause)) :]
    is_verdict = all(word in _VERDICTS or word in lexicon.BE or lexicon.is_adverb(word) for word in complement)
    is_linking = verb_group(clause)[-1].low in lexicon.AUXILIARIES | lexicon.BE | _VERDICTS | _DENIALS | {
        "going",
        "doing",
    }
    if is_linking and not complement:
        return True
    return is_verdict and is_linking and not any(word.kind == "name" for word in clause.subject_words)


def _stands_alone(clause: Clause) -> bool:
    subject = clause.subject_words
    first = subject[0]
    is_pointed_at = first.low in lexicon.DETERMINERS and len(subject) > 1 and _is_specific(clause)
    if not (first.referents or is_pointed_at) and (
        first.low in _VAGUE_SUBJECTS or first.low in lexicon.INTERJECTIONS - {"great", "nice"}
    ):
        return False
    if first.low in lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS | lexicon.AUXILIARIES:
        return False
    if _is_command(clause.words[clause.subject :]) or " ".join(word.low for word in subject) in _AMOUNTS:
        return False
    if any(word.low in lexicon.SUBJECTS for word in subject[1:] if "and" not in {w.low for w in subject}):
        return len(subject) > 2 and first.low in lexicon.DETERMINERS
    after = clause.words[clause.verb + len(verb_group(clause)) :]
    is_dangling = any(
        w.kind == "pronoun" and not w.referents for w in (*subject, *after[: 2 if _is_specific(clause) else 8])
    )
    if after and after[0].low == "there" and not after[0].referents and not any(word.is_thing for word in after):
        return False
    return not is_dangling and [word.low for word in after] not in (["that"], ["this"], ["one"], ["so"])


def _is_command(words: Sequence[Word]) -> bool:
    """Whether what looks like the subject is a verb: "Check out this", "Sounds like fun"."""
    first, second = words[0].low, words[1].low
    if first in ("get", "go", "let", "keep", "come", "sounds", "looks", "feels", "seems") or (first, second) == (
        "fingers",
        "crossed",
    ):
        return True
    if lexicon.verb_forms(first) and second in ("me", "it"):
        return True
    opens_object = second in lexicon.DETERMINERS | lexicon.POSSESSIVES | _PARTICLES | {"me", "us", "it"}
    return "VB" in lexicon.verb_forms(first) and opens_object and second not in ("'s", "that")


def _extends_verb(word: Word, following: Word) -> bool:
    """As "to" does in "moved to Graz"."""
    return (word.low in lexicon.PREPOSITIONS or word.low in _PARTICLES) and following.label != "TIME"


def _predicate(clause: Clause, words: Sequence[Word]) -> str:
    """Affirmative, so that a claim and its denial differ in `negated` alone."""
    kept = [word for word in words if word.low not in _DENIALS | {"no", "longer"}]
    if len(kept) < len(words) and len(kept) > 1 and kept[0].low in ("do", "does", "did"):
        helper, *kept = kept
        lows = [word.low for word in kept]
        at = next((index for index, low in enumerate(lows) if "VB" in lexicon.verb_forms(low)), 0)
        if helper.low == "did":
            lows[at] = lexicon.past(lows[at])
        elif helper.low == "does" or [word.low for word in clause.subject_words] in (["i"], ["you"]):
            lows[at] = lexicon.third_person(lows[at])
        return " ".join(lows)
    subject = render(clause.subject_words)
    return render([*clause.subject_words, *kept]).removeprefix(subject).strip()


def _without_dates(words: Sequence[Word]) -> Sequence[Word]:
    """A closing date belongs in `valid_at`, not in the object."""
    if not words or words[-1].label != "TIME":
        return words
    rest = words[:-1]
    if len(rest) > 1 and rest[-1].low in _RANGE_LINKS and (rest[-2].label == "TIME" or _opens_range(rest[-3:-1])):
        rest = rest[:-2]
    return rest[:-1] if rest and rest[-1].low in _BEFORE_DATES else rest


def _opens_range(words: Sequence[Word]) -> bool:
    """As in "between March", where a month or a number alone was not taken for a date."""
    return words[0].low in ("between", "from") and (words[-1].text.lower() in _MONTHS or words[-1].text.isdigit())


def _sentence(text: str) -> str:
    first = text.split()[0]
    return (text[0].upper() + text[1:] if first.islower() else text) + ("" if text.endswith(".") else ".")


def _type(group: Sequence[Word], words: Sequence[Word]) -> str:
    verbs = " ".join(word.low for word in words[words.index(group[0]) :][: len(group) + 1])
    for name, pattern in (("Decision", _DECISION), ("Outcome", _OUTCOME), ("Observation", _OBSERVATION)):
        if pattern.search(verbs):
            return name
    main = group[-1].low
    is_past = "VBD" in lexicon.verb_forms(main) and main not in lexicon.AUXILIARIES
    return "Event" if is_past and group[0].low not in ("am", "is", "are") else "Fact"
