"""Cuts a sentence into clauses, each with a subject of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.patterns import WordPattern, supplied
from factmill.agents.backends.builtin.english.subjects import (
    is_one_subject,
    is_subordinate,
    lacks_subject,
    opens_clause,
    subject_start,
    with_i_for_me,
    with_speaker,
)
from factmill.agents.backends.builtin.english.verbs import find_verb, opens_complement
from factmill.agents.backends.builtin.english.words import Referent, Word

_BREAKS = lexicon.word_set("; : - – —")
_LINKS = lexicon.word_set("and but so because although though while whereas yet ,")
_LEAD_INS = (lexicon.INTERJECTIONS | lexicon.word_set("and but so also then however actually honestly")) - {"no"}
_OPENS_A_NOUN = lexicon.DETERMINERS | lexicon.POSSESSIVES
_AFTER_VERBS = _OPENS_A_NOUN | lexicon.word_set("me us you it so like out pretty really")
# "Between the band and the crowd", "the way she writes and sings".
_AWAITS_AND = WordPattern(r"(?:between|both) (?:(?!and )_ ){1,5}$|^the way (?:(?!and |is |was )_ )+$")
# "As a nurse, I work nights" says that its speaker is one.
_IN_A_CAPACITY = WordPattern(
    r"as (?P<role>an? (?:[^\s,]+ ){0,3}?(?!kid |child |teen|boy |girl |result |rule |matter |joke |gift |treat |way |"
    r"reward |surprise |bonus |start |hobby |family |group |team |break |thank|reminder |side |follow)[a-z]+ ), "
    r"(?P<who>i )(?:am|have|can|do|need|love|like|know|work|want|prefer|always|often|usually|never) "
)
# In "… when my friends and I went", "and" joins two subjects.
_HALF_A_SUBJECT = WordPattern(r"(?:when|while|after|before|because|where|since|that) (?:my (?:_ ){1,3}|PER )$")
_HOW_OFTEN = WordPattern(r"(?:(?:_ ){1,3}times|once|twice) (?:i|we) ")
_ORDERS = lexicon.word_set("be take keep stay have enjoy")
_MILESTONES = ("first day at", "first week at", "first month at", "last day at")
_PASSIVES = lexicon.word_set("raised educated based located named known buried released published headquartered")


@dataclass(slots=True)
class Clause:
    words: list[Word]
    # The subject is `words[subject:verb]`. A clause without a finite verb has `verb == len(words)`.
    subject: int
    verb: int
    # Where the clause's own words stand in the text. A subject that it shares with another lies outside.
    start: int
    end: int
    # The word that joins it to the clause before, such as "and" or "because".
    link: str = ""
    speaker: Referent | None = None

    @property
    def has_verb(self) -> bool:
        return self.verb < len(self.words)

    @property
    def subject_words(self) -> list[Word]:
        return self.words[self.subject : self.verb]


def split_clauses(sentence: Sequence[Word], speaker: Referent | None) -> list[Clause]:
    """`speaker` is the subject where chat leaves it out: "Just moved to Graz"."""
    main, relatives = _without_relatives(list(sentence))
    if (capacity := _IN_A_CAPACITY.match(main)) and capacity["who"][0].referents:
        role = capacity["role"]
        me = replace(capacity["who"][0], start=role[0].start, end=role[0].start)
        relatives.append([me, *supplied("am", me), *role])
    clauses: list[Clause] = []
    for words in (main, *relatives):
        shared: list[Word] = []
        for part, shares_subject in _parts(words):
            link = _link(words, part)
            if not (part := _trimmed(part)):
                continue
            part = with_i_for_me(part)
            own = part if words is main or part[0] is not words[0] else part[1:] or part
            if shares_subject:
                part = [*shared, replace(part[0], spaced=True), *part[1:]]
            elif speaker and lacks_subject(part):
                part = with_speaker(part, speaker)
            elif speaker and " ".join(word.low for word in part[:3]) in _MILESTONES:
                owner = Word("my", part[0].start, part[0].end, kind="pronoun", referents=(speaker,), low="my")
                part = [owner, replace(part[0], text=part[0].low, spaced=True), *part[1:]]
            clause = replace(parse(part, own[0].start, own[-1].end), link=link, speaker=speaker)
            shared = clause.subject_words if clause.has_verb else shared
            clauses.append(clause)
    return sorted(clauses, key=lambda clause: clause.start)


def _link(words: Sequence[Word], part: Sequence[Word]) -> str:
    if part and part[0].low in _LINKS:
        return part[0].low
    return next((before.low for before, word in pairwise(words) if part and word is part[0]), "")


def parse(words: list[Word], start: int, end: int) -> Clause:
    subject = subject_start(words)
    verb = find_verb(words, subject)
    if verb is None and subject:
        subject, verb = 0, find_verb(words, 0)
    if verb is None:
        return Clause(words, 0, len(words), start, end)
    while verb - 1 > subject and (lexicon.is_adverb(words[verb - 1].low) or words[verb - 1].low == "no"):
        verb -= 1
    return Clause(words, subject, verb, start, end)


def _without_relatives(words: list[Word]) -> tuple[list[Word], list[list[Word]]]:
    """Takes out each "Name, who …", which becomes "Name …"."""
    relatives = []
    index = 1
    while index < len(words) - 2:
        at = index + (words[index].low == ",")
        head, link = words[index - 1], words[at].low
        fits = head.label == "PER" if link == "who" else link == "which" and head.label in ("ORG", "MISC", "LOC")
        if fits and find_verb([head, *words[at + 1 : at + 5]]) in (1, 2):
            end = len(words)
            if find_verb(words[:index]) is None:
                end = next((i for i in range(at + 2, end - 1) if words[i].low == "," and _is_verb(words[i + 1 :])), end)
            relatives.append([head, *words[at + 1 : end]])
            words = words[:index] + words[end + 1 :]
        index += 1
    return words, relatives


def _is_verb(words: Sequence[Word]) -> bool:
    first = next((word.low for word in words if not lexicon.is_adverb(word.low)), "")
    return first in lexicon.AUXILIARIES or bool(lexicon.verb_forms(first) & {"VBD", "VBZ"})


def _parts(words: list[Word]) -> Iterator[tuple[list[Word], bool]]:
    """Each run of words, and whether it borrows the subject of the one before."""
    start, shares, depth = 0, False, 0
    for index, word in enumerate(words):
        depth = max(0, depth + (word.low == "(") - (word.low == ")"))
        if depth or index <= start or word.low not in _LINKS | _BREAKS or words[index - 1].low in ("a", "little"):
            continue
        current, rest = _trimmed(words[start:index]), words[index + 1 :]
        if word.low == ":" and rest and words[index - 1].label == rest[0].label == "MISC":
            # A title and its subtitle.
            continue
        if word.low in _BREAKS:
            if (
                word.low == ";"
                or opens_clause(rest)
                or _exclaims(rest)
                or (word.spaced and _opens_with_verb(rest))
                or (word.spaced and rest and lacks_subject(rest))
            ):
                yield current, shares
                start, shares = index + 1, False
            continue
        if not current or not rest or (word.low == "so" and _is_degree(current[-1], rest[0])):
            continue
        if word.low == "and" and rest[0].low == "i" and _HALF_A_SUBJECT.search(current[-5:]):
            continue
        if word.low == "and" and (_AWAITS_AND.search(current) or is_one_subject(current, rest)):
            continue
        verb = 0 if shares or lacks_subject(current) else parse(current, 0, 0).verb
        if is_subordinate(current) and "," not in {each.low for each in current}:
            continue
        if verb == len(current):
            # "Sorry for the silence, but I moved."
            is_remark = len(current) < 4 and not any(one.referents or one.low in _OPENS_A_NOUN for one in current)
            is_aside = is_remark or rest[0].low in lexicon.SUBJECTS | {"my", "this", "except"}
            is_aside = is_aside and word.low == "," and not subject_start([*current, word, *rest])
            is_aside = is_aside or (word.low == "and" and rest[0].low == "i" and current[0].low in _ORDERS)
            rest = rest[1:] if rest[0].low == "except" else rest
            if (is_aside or word.low in ("but", "because", "so")) and (opens_clause(rest) or _HOW_OFTEN.match(rest)):
                start, shares = index + 1, False
            continue
        opens = opens_clause(rest) or (word.low == "but" and is_subordinate(rest) and subject_start(rest))
        if (
            (word.low in (",", "so") and _is_an_order(rest))
            or (word.low == "," and _exclaims(rest))
            or (opens and not _joins_names(words, index, verb + start))
        ):
            yield current, shares
            start, shares = index + 1, False
        elif word.low in ("and", "but", ",") and _continues(current[verb:], word, rest) and _can_share(current, verb):
            yield current, shares
            start, shares = index + 1, True
    yield words[start:], shares


def _can_share(clause: Sequence[Word], verb: int) -> bool:
    """Whether a second predicate is the subject's. It may be that of a clause further in."""
    inner = clause[verb + 1 :]
    breaks = [at for at, word in enumerate(inner) if word.low in _BREAKS and word.spaced]
    if breaks and find_verb(inner[breaks[-1] + 1 :]) is not None:
        return False
    is_dummy = verb == 1 and clause[0].low in ("it", "this", "that", "there") and not clause[0].referents
    return not (is_dummy and any(word.low in ("i", "we", "that", "which") for word in inner))


def _opens_with_verb(words: Sequence[Word]) -> bool:
    """As in "… - feels good" and "… - check this out"."""
    if len(words) < 2 or not (lexicon.verb_forms(words[0].low) & {"VB", "VBZ"} or words[0].low == "was"):
        return False
    return words[0].low in lexicon.AUXILIARIES or words[1].low in _AFTER_VERBS


def _is_an_order(words: Sequence[Word]) -> bool:
    """As in "…, help me plan it" and "…, so keep that in mind"."""
    has_object = len(words) > 1 and words[1].low in ("me", "us", "that") and words[0].low not in ("like", "know")
    return words[0].low == "please" or (has_object and "VB" in lexicon.verb_forms(words[0].low))


def _is_degree(before: Word, following: Word) -> bool:
    """Whether "so" says how much, as in "so many" and "felt so moved"."""
    return (
        following.low in ("much", "many", "far")
        or lexicon.lemma(before.low) in ("be", "feel", "get")
        or (lexicon.is_adjective(following.low) and not lexicon.is_noun(following.low))
    )


def _exclaims(words: Sequence[Word]) -> bool:
    """As in "… - so cool!"."""
    return 1 < len(words) < 6 and words[0].low in ("so", "such", "super", "pretty", "what") and find_verb(words) is None


def _joins_names(words: Sequence[Word], index: int, verb: int) -> bool:
    """As in "said Ines and Paul live here", where no clause starts at "and"."""
    before, after = words[index - 1], words[index + 1]
    if words[index].low == "and" and after.kind == "name" and _is_compound(words[index + 1 : index + 4]):
        return True
    if words[index].low == "," and before.kind == after.kind == "name" and before.label == after.label:
        return True
    is_pair = words[index].low == "and" and before.label == after.label == "PER"
    if is_pair and index > 1 and words[index - 2].low == "by":
        return True
    return (
        is_pair
        and index - 2 >= verb
        and lexicon.lemma(words[index - 2].low) in ("say", "think", "hear", "that", "hope", "wish")
    )


def _is_compound(words: Sequence[Word]) -> bool:
    """As in "… and RPG games instead", where the name only describes a noun."""
    is_plural = len(words) > 2 and lexicon.is_noun(words[1].low) and lexicon.is_plural(words[1].low)
    return is_plural and words[0].label in ("MISC", "NORP") and not opens_complement(words[2])


def _continues(predicate: Sequence[Word], link: Word, rest: Sequence[Word]) -> bool:
    """Whether `rest` is a second predicate of the same subject."""
    rest = [word for word in rest[:6] if not lexicon.is_adverb(word.low)]
    verbs = [word.low for word in predicate if not lexicon.is_adverb(word.low)]
    if len(rest) < 2 or len(verbs) < 2 or rest[0].text[0].isupper():
        return False
    verb, following = rest[0].low, rest[1]
    # ", like my sister" compares, and in "the smell and taste it has" the second noun is no verb.
    if (verb == "like" and link.low == ",") or (following.low == "it" and find_verb(rest[1:]) == 1):
        return False
    # "I feel calm and ready to go", "I will ask and let you know".
    if (lexicon.is_adjective(verb) and following.low in ("to", "for")) or (verb == "let" and following.low == "you"):
        return False
    if verb in lexicon.AUXILIARIES:
        is_infinitive = verb in ("do", "have") and (_has_infinitive(verbs) or lexicon.MODALS.intersection(verbs))
        return following.low not in lexicon.SUBJECTS and not (is_infinitive and following.low != "not")
    forms = lexicon.verb_forms(verb)
    if "VBD" in forms and not ("VB" in forms and _has_infinitive(verbs)):
        is_passive = verb in _PASSIVES or following.low in ("by", "and", ",") or "VBN" in lexicon.verb_forms(verbs[-1])
        # "They were eager and motivated".
        is_passive = is_passive or (
            verbs[0] in lexicon.BE and "VBN" in forms and len(verbs) < 4 and not opens_complement(following)
        )
        is_listed = link.low != "," or "VBD" in lexicon.verb_forms(verbs[0])
        return not is_passive and is_listed and (link.low != "," or verbs[0] not in lexicon.BE)
    tense = {"VB"} if verbs[0] in ("am", "are") else lexicon.verb_forms(verbs[0]) & {"VB", "VBZ"}
    if lexicon.MODALS.intersection(verbs) or ("VB" in forms and _has_infinitive(verbs)):
        return False
    return bool(forms & tense) and (not lexicon.is_noun(verb) or opens_complement(following))


def _has_infinitive(words: Sequence[str]) -> bool:
    return any(first == "to" and "VB" in lexicon.verb_forms(second) for first, second in pairwise(words))


def _trimmed(words: list[Word]) -> list[Word]:
    """Without closing marks, and without "Oh,", "By the way," or the name of the person addressed."""
    end = len(words)
    while (
        end
        and not words[end - 1].text[0].isalnum()
        and words[end - 1].low not in ")\"”%'s"
        and not words[end - 1].referents
    ):
        end -= 1
    if end > 2 and words[end - 2].low == "," and _is_addressed(words[end - 1]):
        end -= 2
    start = 0
    while start < end - 1:
        lows = [word.low for word in words[start : start + 4]]
        if lows[0] in ("and", "but", "so", "then", "except") or not (
            words[start].text[0].isalnum() or lows[0] in '("“$€£'
        ):
            start += 1
        elif lows[0] in _LEAD_INS | {"no"} and (
            lows[1] in (",", "i", "my", "we", "our", "the") or words[start + 1].label == "PER"
        ):
            start += 2 if words[start + 1].label == "PER" and lows[2:3] == [","] else 1
        elif lows[:3] in (["by", "the", "way"], ["never", "mind", ","], ["scratch", "that", ","]):
            start += 3
        elif (
            lows[1] == ","
            and words[start].label == "PER"
            and (_is_addressed(words[start]) or lexicon.SUBJECTS.intersection(lows[2:3]))
        ):
            start += 2
        else:
            break
    return words[start:end]


def _is_addressed(word: Word) -> bool:
    return word.kind == "name" and word.referents[0].speaks
