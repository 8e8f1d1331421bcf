"""The names, dates and numbers of a sentence: the tagger's, with its habitual slips mended."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.local.tagger import TaggedName, Tagger
from factmill.agents.temporal.phrases import find_time_phrases

_YEAR = re.compile(r"(?<![\w$€£.,])(?:1\d{3}|20\d\d)s?\b(?![.,]\d)")
# An id, a card or a phone number, which is one word and holds no year.
_CODE = re.compile(r"(?<![\w.,-])(?:\d+(?:-\d+){2,}|\d{3,}(?: \d{3,}){2,}|\d{3}-\d{4})(?![\w-])")
_ISO_DAY = re.compile(r"\d{4}-\d\d?-\d\d?|\d\d?-\d\d?-\d{4}")
# Without "about", and without anything after a comma but a year or an hour.
_DATE_CORE = re.compile(r"(?:(?:about|around|circa|c\.|ca\.) ?)?((?:[^,]|(?<=day),|,(?= ?\d))+)")
_NUMBER = re.compile(r"(?<![\w.,-])[$€£]?\d+(?:[.,]\d+)*(?:%| (?:percent|thousand|million|billion)\b|(?![\w-]))")
_WORD = re.compile(r"[^\W\d_][\w-]*")
_CAPITALS = re.compile(r"(?<![\w'’-])[A-ZÀ-Þ][\w-]+(?: (?:(?:of|the|de|van|von) ){0,2}[A-ZÀ-Þ][\w-]+)*")
_QUOTED = re.compile(r"(?<!\w)[\"“] ?([A-Z0-9][^\"“”]{1,60}?)[,.]? ?[\"”](?!\w)")
_SUBJECT = re.compile(
    r"(?:[\"“] ?)?(?P<name>[^\s(),;\"“”]+(?: [^\s(),;\"“”]+){0,8}?)(?: ?[\"”])?(?: \([^()]*\)|, [^,]+?,?){0,3} (?:is|"
    r"was) (?:an?|the) "
    r"(?:(?!by |of |in |who |for )\S+ ){0,7}?(?:film|movie|novel|novella|book|album|song|single|series|episode|play|"
    r"opera|game|poem|story)\b"
    r"(?!,?(?: and)?(?: \w+)? (?:\w*(?:act|direct|edit|illustrat)or|\w*(?:produc|writ|mak|design|compos|sing)er|"
    r"actress|artist|critic|company|studio|publisher|festival))"
)
_PERSON_JOINT = re.compile(r"[ -]?|\. ?| (?:[A-Z]\.|de|da|di|du|del|van|von|der|van der|de la|bin|al|ibn)[ -]")
_ORGANIZATION = re.compile(
    r"\b(?:University|College|School|Academy|Institute|Hospital|Clinic|Bank|Labs?|Inc|Ltd|LLC|GmbH|Corp|Corporation|"
    r"Company|Group|Systems|Technologies|Partners|Studios?|Club|Society|Council|Party|Foundation|League|Division|"
    r"Church|Government|Records|Bio|Robotics|Analytics|Software|Capital|Ventures|Logistics|Health|Energy|Media|"
    r"Insurance|Agency)$|"
    r"^University of"
)
_EMPLOYER_NEXT = re.compile(
    r"(?i)\b(?:work\w*|job|role|position|intern\w*|start\w*|offer|employed|settl\w+) (?:\w+ )?at $|\bjoin\w* $"
)
_DISMISSED_BY = re.compile(r"\b(?:let go|laid off|redundant) (?:by|from) $")
# What is said of people alone. The tagger takes a rare first name for a firm.
_SAID_OF_PERSON = re.compile(
    r"['’]s (?:employer|boss|wife|husband|brother|sister|mother|father|mum|mom|dad|son|daughter)\b(?! compan| firm)|"
    r"(?: (?:no longer|still|now|also|just|has|is|was|got))* (?:(?:lives|lived|living|studied|studies) (?:in|at)|"
    r"(?:works|worked|working|teaches) at|(?:no longer works|works as|used to work)|married|graduated|resigned)\b"
)
_KIN = "|".join(sorted(lexicon.PEOPLE - {"partner", "king", "queen", "prince", "princess", "miss"}))
_KIN_BEFORE = re.compile(rf"(?i)(?:\b(?:my|our|your|his|her) (?:\w+ )?(?:{_KIN}|dog|cat|puppy),?|\bcall me) $")
_KIN_AFTER = re.compile(rf"(?:,| is) (?:my|our|your|his|her) (?:\w+ )?(?:{_KIN}|dog|cat|puppy)\b(?!['’])")
_BASED_FIRM = re.compile(r"-based (?:\w+ )?(?:company|firm|start-?up|agency|business|studio|charity)\b")
_NO_NAME = re.compile(r"Ph\.?D\.?|DPhil|MPhil|MBA|[BM]Sc|Master|Masters|Bachelor|[A-Z][a-z]+days")
_HOME_NEXT = re.compile(
    r"(?i)\b(?:(?:liv\w+|based|born|died|settled|grew up|offer|office|flat|house|home|holiday|vacation) in|(?:trip|"
    r"flew) to) $"
)
_PLACE_NEXT = re.compile(r"(?i)\b(?:born|died|buried|killed|held|located|arriv|land|stop|look|battle|camp)\w* .{0,20}$")
_WORK_NEXT = re.compile(
    r"\b(?:the|his|her|\d{4}) (?:\w+ )?(?:film|movie|novel|album|song|sitcom|episode|opera) [\"“]? ?$"
)
_SHIP = re.compile(r"(?:USS|HMS|SS|RMS) ")
_RELEASE_YEAR = re.compile(r" \(\d{4}\)")
_RUNS_ON = re.compile(r" ([A-Z][a-z]+)(?![\w-])")
_NOT_IN_NAMES = (
    lexicon.FUNCTION_WORDS
    | lexicon.CALENDAR
    | lexicon.word_set(
        "mr mrs ms dr prof professor president director manager chief chairman managing vice general coach senator"
    )
)
_TITLE = re.compile(r"(?:Sir|Dame|Mr|Mrs|Ms|Dr|Prof|Professor|King|Queen|President)\.? (?=\S+ )")
_EVENT = re.compile(r"(?:Olympics|Games|Championships?|Election)$")
_PARTY = re.compile(r"(?:Republican|Democrat|Democratic|Conservative|Labour|Liberal|Tory|Whig)s?")
_NATIONALITY = re.compile(
    r"(?:(?:North|South|East|West|New) )?(?:[A-Z][a-z]+(?:ian|can|ean|ban|man|tan|yan|lan|ran|ese|ish|ani|aqi|eli)|"
    r"French|Dutch|Greek|Swiss|Welsh|Czech|Thai|Soviet|Saudi|Argentine|Slovak|Icelandic)s?"
)


def find_names(sentence: str, tagger: Tagger, people: Collection[str], *, opens_text: bool = False) -> list[TaggedName]:
    """In order and without overlaps. `people` are the names of those who are talking."""
    cased = _with_capitals(sentence)
    unusual = [word for word in _WORD.finditer(cased) if _may_be_name(word)]
    if all(word[0] in people for word in unusual):
        # Most chat has no name but a greeting's, and so needs no model.
        tagged = [TaggedName(*word.span(), "PER") for word in unusual]
    else:
        tagged = tagger.names(cased)
    tagged = _joined(cased, _completed(cased, _joined(cased, _whole_words(cased, tagged))))
    tagged = [_relabelled(cased, name) for name in tagged]
    titles = _titles(cased, tagged, opens_text)
    numbers = [TaggedName(*match.span(), "NUM") for match in _NUMBER.finditer(cased)]
    codes = [TaggedName(*found.span(), "NUM") for found in _CODE.finditer(cased) if not _ISO_DAY.fullmatch(found[0])]
    names = _without_overlaps([*titles, *codes, *tagged, *_dates(sentence), *_overlooked(sentence), *numbers])
    return [name for name in names if not _NO_NAME.fullmatch(sentence, name.start, name.end)]


def _dates(sentence: str) -> Iterator[TaggedName]:
    for phrase in find_time_phrases(sentence, "en", ranges=False):
        core = _DATE_CORE.match(sentence, phrase.start, phrase.end)
        if core and core[1].lower() not in ("now", "right now"):
            yield TaggedName(*core.span(1), "TIME")
    yield from (TaggedName(*match.span(), "TIME") for match in _YEAR.finditer(sentence))


def _with_capitals(sentence: str) -> str:
    """The tagger leans on capitals, so in a sentence that has none each uncommon word gets one."""
    if not sentence[1:].replace("I", "i").islower() or sentence[0].isupper():
        return sentence

    def capitalised(word: re.Match[str]) -> str:
        is_plain = lexicon.is_common(word[0]) or len(word[0]) < 4 or sentence[word.end() : word.end() + 2] == "'t"
        if _EMPLOYER_NEXT.search(sentence[max(0, word.start() - 40) : word.start()]):
            is_plain = word[0] in lexicon.FUNCTION_WORDS or (lexicon.is_common(word[0]) and lexicon.is_noun(word[0]))
        return word[0] if is_plain or len(word[0][0].upper()) > 1 else word[0][0].upper() + word[0][1:]

    return _WORD.sub(capitalised, sentence)


def _may_be_name(word: re.Match[str]) -> bool:
    low = word[0].lower()
    if word[0].islower() or low in ("i", "ok", "congrats", "thanks") or (low in lexicon.CALENDAR and word.start() > 0):
        return False
    if word.start() > 0 or not (lexicon.is_common(low) or word.string[word.end() :].startswith(("'t", "’t"))):
        return True
    # "Mark left", "Apple hired me": a common word that is the subject all by itself.
    following = _WORD.search(word.string, word.end())
    is_subject = following and lexicon.verb_forms(following[0]) & {"VBD", "VBZ"}
    return bool(is_subject) and lexicon.is_noun(low) and not lexicon.is_plural(low)


def _whole_words(sentence: str, names: Iterable[TaggedName]) -> Iterator[TaggedName]:
    for name in names:
        start, end = name.start, name.end
        while start < end and not sentence[start].isalnum():
            start += 1
        while start < end and not sentence[end - 1].isalnum():
            end -= 1
        if name.label == "PER" and (rest := re.match(r"-[a-z]+\b|,? [JS]r\b\.?| [IVX]{2,4}\b", sentence[end:])):
            end += rest.end()
        elif sentence.startswith(("++", "#"), end):
            end += 1 + (sentence[end] == "+")
        elif sentence[end : end + 1] == "." and sentence[end - 2 : end - 1] == ".":
            end += 1
        text = sentence[start:end]
        is_grammar = text.lower() in lexicon.FUNCTION_WORDS and (start == 0 or text.islower())
        is_grammar = is_grammar or text.lower() in lexicon.INTERJECTIONS - {"nice", "great"}
        if (len(text) > 1 and not is_grammar and not (text.islower() and lexicon.is_common(text))) or (
            text.isupper() and sentence[end : end + 1] == "."
        ):
            yield TaggedName(start, end, name.label)


def _joined(sentence: str, names: Iterable[TaggedName]) -> list[TaggedName]:
    """The tagger breaks names at initials, particles and apostrophes, and wherever it doubts their kind."""
    joined: list[TaggedName] = []
    for name in names:
        if joined and _are_one(sentence, joined[-1], name):
            first = joined.pop()
            is_vague = first.label == "PER" or _NATIONALITY.fullmatch(sentence[first.start : first.end])
            name = TaggedName(first.start, name.end, name.label if is_vague else first.label)
        joined.append(name)
    return joined


def _are_one(sentence: str, first: TaggedName, second: TaggedName) -> bool:
    one, gap, other = (sentence[a:b] for a, b in pairwise((first.start, first.end, second.start, second.end)))
    if second.start < first.end or gap in ("", "'", "’"):
        return True
    if first.label == second.label == "PER":
        return bool(_PERSON_JOINT.fullmatch(gap))
    if (gap in (" ", "'s ", "’s ") and _ORGANIZATION.fullmatch(other)) or (gap == "-" and len(one) < 3):
        return True
    if gap == " " and one.lower().split()[-1] in lexicon.FUNCTION_WORDS:
        return True
    is_modifier = _NATIONALITY.fullmatch(one) and not lexicon.is_common(other.lower())
    return (
        gap == " "
        and not is_modifier
        and not _NATIONALITY.fullmatch(other)
        and not (second.label == "PER" and " " in other)
    )


def _completed(sentence: str, names: Sequence[TaggedName]) -> Iterator[TaggedName]:
    """Takes in the capitalised words that run on from a name, and drops titles and stray little words."""
    for index, name in enumerate(names):
        start, end = name.start, name.end
        limit = names[index + 1].start if index + 1 < len(names) else len(sentence)
        if name.label != "PER" and not _NATIONALITY.fullmatch(sentence[start:end]):
            while (word := _RUNS_ON.match(sentence, end, limit)) and word[1].lower() not in _NOT_IN_NAMES:
                end = word.end()
        if (
            year := name.label == "MISC"
            and _EVENT.search(sentence[start:end])
            and re.search(r"\b\d{4} $", sentence[:start])
        ):
            start = year.start()
        if title := name.label == "PER" and _TITLE.match(sentence, start, end):
            start = title.end()
        while stray := re.search(r" (?:of|and|the|for|in)$", sentence[start:end]):
            end = start + stray.start()
        text = sentence[start:end]
        if len(text) > 1 and (text.isupper() or text.lower() not in _NOT_IN_NAMES - lexicon.MODALS - lexicon.CALENDAR):
            yield TaggedName(start, end, name.label)


def _relabelled(sentence: str, name: TaggedName) -> TaggedName:
    text, before = sentence[name.start : name.end], sentence[max(0, name.start - 40) : name.start]
    label = name.label
    # "Vertigo (1958)" is a work, but "Smith (2004)" cites an author.
    is_released = label == "LOC" and _RELEASE_YEAR.match(sentence, name.end)
    is_after_at = before.endswith(" at ") or before == "At "
    if (_ORGANIZATION.search(text) and " " in text) or _PARTY.fullmatch(text):
        label = "ORG"
    elif _WORK_NEXT.search(before) or _SHIP.match(text) or is_released:
        label = "MISC"
    elif label == "MISC" and _NATIONALITY.fullmatch(text):
        label = "NORP"
    elif _EMPLOYER_NEXT.search(before) and (label != "PER" or before.endswith("at ")):
        label = "ORG"
    elif label == "LOC" and " " not in text and is_after_at and not _PLACE_NEXT.search(before):
        # People are in towns and at firms.
        label = "ORG"
    elif _DISMISSED_BY.search(before):
        label = "ORG"
    elif label == "MISC" and _BASED_FIRM.match(sentence, name.end):
        label = "LOC"
    elif (" " not in text and (_KIN_BEFORE.search(before) or _KIN_AFTER.match(sentence, name.end))) or (
        before[-2:] in ("", ": ", "; ") and " " not in text and _SAID_OF_PERSON.match(sentence, name.end)
    ):
        label = "PER"
    elif _HOME_NEXT.search(before) and not sentence.startswith(("'s", "’s"), name.end):
        label = "LOC"
    return TaggedName(name.start, name.end, label)


def _titles(sentence: str, tagged: Collection[TaggedName], opens_text: bool) -> Iterator[TaggedName]:
    """Works are named in ordinary words, which the tagger passes over or takes for people."""
    if opens_text and (subject := _SUBJECT.match(sentence)):
        first, *others = subject["name"].split()
        is_plain = first.lower() in lexicon.FUNCTION_WORDS and not any(word[0].isupper() for word in others)
        if not is_plain and first.lower() not in lexicon.POSSESSIVES:
            yield TaggedName(*subject.span("name"), "MISC")
    for quoted in _QUOTED.finditer(sentence):
        start, end = quoted.span(1)
        is_title = all(not word[0].islower() or len(word) < 5 for word in quoted[1].split()) and quoted[1][-1].isalnum()
        if is_title and not any(name.start <= start and end <= name.end for name in tagged):
            yield TaggedName(start, end, "MISC")


def _overlooked(sentence: str) -> Iterator[TaggedName]:
    """Runs of capitalised words inside a sentence."""
    for match in _CAPITALS.finditer(sentence):
        words = match[0].lower().split()
        if sentence[: match.start()].rstrip()[-1:].isalnum() and not lexicon.CALENDAR.intersection(words):
            if _ORGANIZATION.search(match[0]) and len(words) > 1:
                yield TaggedName(*match.span(), "ORG")
            elif (
                not any(lexicon.is_common(w) or w in _NOT_IN_NAMES or "-" in w for w in words)
                and not match[0].isupper()
            ):
                yield _relabelled(sentence, TaggedName(*match.span(), "MISC"))


def _without_overlaps(names: Iterable[TaggedName]) -> list[TaggedName]:
    """The earlier in the list wins."""
    kept: list[TaggedName] = []
    for name in names:
        if all(name.end <= other.start or other.end <= name.start for other in kept):
            kept.append(name)
    return sorted(kept, key=lambda name: name.start)
