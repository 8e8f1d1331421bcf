"""The names, dates and numbers of a sentence: the tagger's, with its habitual slips mended."""

import re
from collections.abc import Collection, Iterable, Iterator

from factmill.agents.builtin.english import lexicon
from factmill.agents.builtin.tagger import Name, Tagger

_MONTH = (
    r"(?:January|February|March|April|May|June|July|August|September|October|November|December|"
    r"(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\b\.?)"
)
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?\b", r"(?:1\d{3}|20\d\d)\b"
_UNIT = r"(?:day|night|week|weekend|month|year|spring|summer|autumn|fall|winter|morning|evening|\w{3,6}day)"
_DATE = re.compile(
    rf"(?<![\w$€£.])(?:\d{{4}}-\d\d-\d\d\b|{_DAY} (?:of )?{_MONTH}(?:,? \d{{3,4}}\b)?|"
    rf"{_MONTH} {_DAY}(?:,? \d{{3,4}}\b)?|"
    rf"{_MONTH},? (?:of )?{_YEAR}|\d{{1,4}} (?:BCE?|AD|CE)\b|\d{{4}}s\b|{_YEAR}|\d\d?(?:st|nd|rd|th)[ -]century|"
    rf"(?i:yesterday|today|tomorrow|tonight|(?:last|next|this) {_UNIT}\b|(?:a few |a couple of |\w+ ){_UNIT}s? ago)|"
    rf"(?:(?i:last|next) )?(?:(?!May|April|June|August)|(?<=in )|(?<=last )|(?<=next )|(?<=since )|"
    rf"(?<=of )){_MONTH}(?!\w))"
)
_NUMBER = re.compile(r"(?<![\w.,-])[$€£]?\d+(?:[.,]\d+)*(?:%| (?:percent|thousand|million|billion)\b|(?![\w-]))")
_WORD = re.compile(r"[^\W\d_][\w-]*")
_CAPITALS = re.compile(r"(?<![\w'’-])[A-ZÀ-Þ][\w-]+(?: (?:(?:of|the|de|van|von) ){0,2}[A-ZÀ-Þ][\w-]+)*")
_QUOTED = re.compile(r"(?<!\w)[\"“] ?([A-Z0-9][^\"“”]{1,60}?)[,.]? ?[\"”](?!\w)")
_SUBJECT = re.compile(
    r"(?:[\"“] ?)?(?P<name>[^\s(),;\"“”]+(?: [^\s(),;\"“”]+){0,8}?)(?: ?[\"”])?(?: \([^()]*\)|, [^,]+,)* (?:is|"
    r"was) (?:an?|the) "
    r"(?:(?!by |of |in |who |for )\S+ ){0,7}?(?:film|movie|novel|novella|book|album|song|single|series|episode|play|"
    r"opera|game|poem|story)\b"
)
_PERSON_JOINT = re.compile(r"[ -]?|\. ?| (?:[A-Z]\.|de|da|di|du|del|van|von|der|van der|de la|bin|al|ibn)[ -]")
_ORGANIZATION = re.compile(
    r"\b(?:University|College|School|Academy|Institute|Hospital|Clinic|Bank|Labs?|Inc|Ltd|LLC|GmbH|Corp|Corporation|"
    r"Company|Group|Systems|Technologies|Partners|Studios?|Club|Society|Council|Party|Foundation|Agency)$|"
    r"^University of"
)
_EMPLOYER_NEXT = re.compile(
    r"(?i)\b(?:work\w*|job|role|position|intern\w*|start\w*|offer|employed) (?:\w+ )?at $|\bjoin\w* $"
)
_HOME_NEXT = re.compile(
    r"(?i)\b(?:(?:liv\w+|based|born|died|settled|grew up|offer|office|flat|house|home|holiday|vacation) in|(?:trip|"
    r"flew) to) $"
)
_NATIONALITY = re.compile(
    r"(?:(?:North|South|East|West|New) )?(?:[A-Z][a-z]+(?:ian|can|ean|ban|man|tan|yan|lan|ran|ese|ish|ani|aqi|eli)|"
    r"French|Dutch|Greek|Swiss|Welsh|Czech|Thai|Soviet|Saudi|Argentine|Slovak|Icelandic)s?"
)


def find_names(sentence: str, tagger: Tagger, people: Collection[str], *, opens_text: bool = False) -> list[Name]:
    """In order and without overlaps. `people` are the names of those who are talking."""
    cased = _with_capitals(sentence)
    dates = [Name(*match.span(), "TIME") for match in _DATE.finditer(cased)]
    unusual = [word for word in _WORD.finditer(cased) if _may_be_name(word)]
    if all(word[0] in people for word in unusual):
        # Most chat has no name but a greeting's, and so needs no model.
        tagged = [Name(*word.span(), "PER") for word in unusual]
    else:
        tagged = tagger.names([cased])[0]
    tagged = [_relabelled(cased, name) for name in _joined(cased, _whole_words(cased, tagged))]
    titles = _titles(cased, tagged, opens_text)
    numbers = [Name(*match.span(), "NUM") for match in _NUMBER.finditer(cased)]
    return _without_overlaps([*titles, *tagged, *dates, *_overlooked(sentence), *numbers])


def _with_capitals(sentence: str) -> str:
    """The tagger leans on capitals, so in a sentence that has none each uncommon word gets one."""
    if not sentence[1:].replace("I", "i").islower() or sentence[0].isupper():
        return sentence

    def capitalised(word: re.Match[str]) -> str:
        is_plain = lexicon.is_common(word[0]) or len(word[0]) < 4 or sentence[word.end() : word.end() + 2] == "'t"
        return word[0] if is_plain or len(word[0][0].upper()) > 1 else word[0][0].upper() + word[0][1:]

    return _WORD.sub(capitalised, sentence)


def _may_be_name(word: re.Match[str]) -> bool:
    low = word[0].lower()
    if word[0].islower() or low in ("i", "ok") or (low in lexicon.CALENDAR and word.start() > 0):
        return False
    if word.start() > 0 or not (lexicon.is_common(low) or word.string[word.end() :].startswith(("'t", "’t"))):
        return True
    # "Mark left", "Apple hired me": a common word that is the subject all by itself.
    following = _WORD.search(word.string, word.end())
    is_subject = following and lexicon.verb_forms(following[0]) & {"VBD", "VBZ"}
    return bool(is_subject) and lexicon.is_noun(low) and not lexicon.is_plural(low)


def _whole_words(sentence: str, names: Iterable[Name]) -> Iterator[Name]:
    for name in names:
        start, end = name.start, name.end
        while start < end and not sentence[start].isalnum():
            start += 1
        while start < end and not sentence[end - 1].isalnum():
            end -= 1
        if name.label == "PER" and (rest := re.match(r"-[a-z]+\b|,? [JS]r\b\.?| [IVX]{2,4}\b", sentence[end:])):
            end += rest.end()
        elif sentence[end : end + 1] == "." and sentence[end - 2 : end - 1] == ".":
            end += 1
        text = sentence[start:end]
        is_grammar = text.lower() in lexicon.FUNCTION_WORDS | lexicon.INTERJECTIONS and (start == 0 or text.islower())
        if (len(text) > 1 and not is_grammar and not (text.islower() and lexicon.is_common(text))) or (
            text.isupper() and sentence[end : end + 1] == "."
        ):
            yield Name(start, end, name.label)


def _joined(sentence: str, names: Iterable[Name]) -> list[Name]:
    """The tagger breaks names at initials, particles and apostrophes."""
    joined: list[Name] = []
    for name in names:
        if joined:
            last = joined[-1]
            gap, text = sentence[last.end : name.start], sentence[name.start : name.end]
            is_person = last.label == name.label == "PER" and _PERSON_JOINT.fullmatch(gap)
            is_institution = gap in (" ", "'s ", "’s ") and _ORGANIZATION.fullmatch(text)
            if is_person or is_institution or name.start < last.end or gap in ("", "'", "’"):
                joined[-1] = Name(last.start, name.end, last.label)
                continue
        joined.append(name)
    return [name for name in joined if name.end - name.start > 1]


def _relabelled(sentence: str, name: Name) -> Name:
    text, before = sentence[name.start : name.end], sentence[max(0, name.start - 40) : name.start]
    label = name.label
    if label != "MISC" and _ORGANIZATION.search(text) and " " in text:
        label = "ORG"
    elif label == "MISC" and _NATIONALITY.fullmatch(text):
        label = "NORP"
    elif _EMPLOYER_NEXT.search(before) and (label != "PER" or before.endswith("at ")):
        label = "ORG"
    elif _HOME_NEXT.search(before) and not sentence.startswith(("'s", "’s"), name.end):
        label = "LOC"
    return Name(name.start, name.end, label)


def _titles(sentence: str, tagged: Collection[Name], opens_text: bool) -> Iterator[Name]:
    """Works are named in ordinary words, which the tagger passes over or takes for people."""
    if opens_text and (subject := _SUBJECT.match(sentence)):
        first, *others = subject["name"].split()
        is_plain = first.lower() in lexicon.FUNCTION_WORDS and not any(word[0].isupper() for word in others)
        if not is_plain and first.lower() not in lexicon.POSSESSIVES:
            yield Name(*subject.span("name"), "MISC")
    for quoted in _QUOTED.finditer(sentence):
        start, end = quoted.span(1)
        is_title = all(not word[0].islower() or len(word) < 5 for word in quoted[1].split()) and quoted[1][-1].isalnum()
        if is_title and not any(name.start <= start and end <= name.end for name in tagged):
            yield Name(start, end, "MISC")


def _overlooked(sentence: str) -> Iterator[Name]:
    """Runs of capitalised words inside a sentence."""
    for match in _CAPITALS.finditer(sentence):
        words = match[0].lower().split()
        if sentence[: match.start()].rstrip()[-1:].isalnum() and not lexicon.CALENDAR.intersection(words):
            if _ORGANIZATION.search(match[0]) and len(words) > 1:
                yield Name(*match.span(), "ORG")
            elif not all(map(lexicon.is_common, words)) and not match[0].isupper():
                yield _relabelled(sentence, Name(*match.span(), "MISC"))


def _without_overlaps(names: Iterable[Name]) -> list[Name]:
    """The earlier in the list wins."""
    kept: list[Name] = []
    for name in names:
        if all(name.end <= other.start or other.end <= name.start for other in kept):
            kept.append(name)
    return sorted(kept, key=lambda name: name.start)
