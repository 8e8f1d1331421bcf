"""Decides which names in a text and its context stand for the same one."""

import re
from collections import Counter, defaultdict

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.words import Referent
from factmill.schemas import Role

_AUTHOR = "the author"

_NAMED_FOR_PLACES = lexicon.word_set("university college school city united county state airport hospital council")
_SELF_INTRODUCTION = re.compile(r"(?i)(?:\bI am|\bI['’]m|my (?:full )?name is|this is) $")
_STUDIES_AT = re.compile(r"\b(?:stud|graduat|degree)\w* (?:\w+ )?(?:at|from) $")
_BEFORE_PLACE = re.compile(
    r"\b(?:in|near|visit\w*|(?:went|go|going|mov\w+|fl[ye]\w*|trip|travel\w*|been) (?:to|from)) $"
)
_BEFORE_PERSON = re.compile(rf"\b(?:{'|'.join(sorted(lexicon.PEOPLE))}|named|met),? $")
_GENERATIONS = lexicon.word_set("jr sr i ii iii iv v vi vii viii")


class MentionResolver:
    def __init__(self, *, is_document: bool) -> None:
        self._is_document = is_document
        self.topic: Referent | None = None
        self._speaker: Referent | None = None
        self._in_turn: set[Referent] = set()
        self.speakers: dict[str, Referent] = {}
        self._by_name: dict[tuple[str, ...], Referent] = {}
        self._by_part: dict[str, list[tuple[str, ...]]] = defaultdict(list)

    def speaker(self, name: str | None, role: Role) -> Referent:
        """One without a name is called by the role, which never merges across conversations."""
        is_author = self._is_document and not name
        name = _AUTHOR if is_author else name or role
        if name not in self.speakers:
            is_entity = not is_author and role in ("user", "assistant")
            # No number of votes from the tagger makes a speaker anything but a person.
            self.speakers[name] = Referent(name, Counter(PER=1_000_000), named=is_entity, speaks=True, role=role)
            self._enrol(_parts(name) if is_entity else (), self.speakers[name])
        return self.speakers[name]

    def begin_turn(self, speaker: Referent) -> None:
        self.topic, self._speaker = None, speaker
        self._in_turn.clear()

    def value(self, name: str, kind: str) -> Referent:
        """One of the values that the ontology lists for the type `kind`."""
        return self._by_name.setdefault((kind, name.casefold()), Referent(name, Counter(["TERM"]), type=kind))

    def named(self, name: str, label: str, before: str) -> Referent:
        """`before` is the text that leads up to the name."""
        parts = _parts(name)
        if label in ("TIME", "NUM"):
            return self._by_name.setdefault((label, name), Referent(name, Counter([label])))
        referent = self._by_name.get(parts) or self._abbreviated(name) or self._by_other_form(parts, label, before)
        # After a comma, a short form of a speaker's name is likelier to address them than to be a place.
        referent = referent or self._nicknamed(name, "PER" if before.endswith(", ") else label) or Referent(name)
        if referent.votes and {label, referent.label} == {"PER", "LOC"} and _is_sure(label, before):
            # A person and a place of one name.
            referent = self._by_name.setdefault((label, *parts), Referent(name))
        # The tagger is surer of a full name than of its short form.
        referent.votes[label] += len(parts) ** 2 + (not referent.votes)
        self._enrol(parts, referent)
        self._in_turn.add(referent)
        if name not in referent.aliases:
            referent.aliases.append(name)
        if role := re.search(r"(\w+)\W{1,3}$", before.lower()):
            referent.gender = referent.gender or gender_of(role[1])
        return referent

    def _enrol(self, parts: tuple[str, ...], referent: Referent) -> None:
        if parts and parts not in self._by_name:
            self._by_name[parts] = referent
            for part in {parts[0], parts[-1], "".join(part[0] for part in parts if part not in ("of", "and", "for"))}:
                self._by_part[part].append(parts)

    def _nicknamed(self, name: str, label: str) -> Referent | None:
        """The speaker whose name starts this way: "Deb" for Deborah."""
        return next(
            (r for full, r in self.speakers.items() if label == "PER" and len(name) > 2 and full.startswith(name)), None
        )

    def _abbreviated(self, name: str) -> Referent | None:
        if not (name.isupper() and name.isalpha() and len(name) > 2):
            return None
        fuller = [parts for parts in self._by_part[name.lower()] if name.lower() not in parts]
        return self._by_name[fuller[-1]] if fuller else None

    def _by_other_form(self, parts: tuple[str, ...], label: str, before: str) -> Referent | None:
        if not parts:
            return None
        found = []
        for other in dict.fromkeys(self._by_part[parts[0]][-20:] + self._by_part[parts[-1]][-20:]):
            referent = self._by_name[other]
            if len(other) == 1 and any(len(_parts(name)) > 1 for name in (referent.name, *referent.aliases)):
                continue
            if referent.speaks and len(other) < len(parts):
                # Ann may well know an Ann Smith.
                is_same = label == "PER" and other[0] == parts[0] and bool(_SELF_INTRODUCTION.search(before))
            elif referent.label == "PER":
                is_same = _is_same_person(parts, other) and (label == "PER" or len(parts) < len(other))
                is_same = is_same and not (label == "LOC" and (not self.topic or _is_sure(label, before)))
                # "My sister Anna" and a later "Anna Kowal" are one person only if the text says so.
                is_same = is_same and not (len(other) == 1 and (referent.relation or referent not in self._in_turn))
                # A surname that comes before its full name may well be a relative's.
                is_same = is_same and (len(other) > 1 or other[0] == parts[0])
            else:
                is_short = other[: len(parts)] == parts and not _NAMED_FOR_PLACES.intersection(other)
                is_short = is_short or (label == "ORG" and other[-len(parts) :] == parts and "of" not in other)
                is_place = label == "NORP" or (label == "LOC" and not before.endswith(("at ", "for ", "left ")))
                is_same = referent.label == "ORG" and is_short and not is_place and (label != "PER" or len(parts) == 1)
                is_same = is_same and not _STUDIES_AT.search(before)
            if is_same:
                found.append(referent)
        return self.topic if self.topic in found else next(iter(found), None)


def _is_sure(label: str, before: str) -> bool:
    """Whether the words before a name show it to be the place or the person that it is labelled as."""
    return bool((_BEFORE_PLACE if label == "LOC" else _BEFORE_PERSON).search(before))


def gender_of(noun: str) -> str | None:
    return "he" if noun in lexicon.MEN else "she" if noun in lexicon.WOMEN else None


def _parts(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w[\w+#-]*", name.casefold().removeprefix("the ")))


def _is_same_person(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    short, full = sorted((one, other), key=len)
    if len(short) == 1:
        return short[0] in (full[0], full[-1]) and len(full) > 1
    if _GENERATIONS.intersection(short) != _GENERATIONS.intersection(full):
        return False
    return set(short) < set(full) or (short[0], short[-1]) == (full[0], full[-1])
