"""Notes how a text introduces a name: by its relation to someone, or as another name for someone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.words import Referent, Word

_OWNER = r"(?P<owner>my|our|your|his|her|their|PER(?= 's)) (?:'s )?"
_ROLE = r"(?:(?!and |with |to |of |is |was )[a-z][a-z-]+ ){0,2}?(?P<role>[a-z][a-z-]+) "
_RELATED = [
    WordPattern(rf"{_OWNER}{_ROLE}(?:, |(?:is |was )?(?:named|called) |is |'s name is )?(?P<name>PER) (?!'s )"),
    WordPattern(rf"(?P<name>PER) (?:,|\(|is|was|, who is) {_OWNER}{_ROLE}(?=[,.!)] |$|and |at |from )"),
    WordPattern(rf"(?P<owner>i|we|PER) (?:have|has) an? {_ROLE}(?:, |named |called )(?P<name>PER) "),
    WordPattern(r"(?P<name>PER) (?P<owner>the|from) (?P<role>[a-z]+) "),
]
_NAME = r"(?:\" )?(?P<{}>PER|ORG|MISC) (?:\" )?"
_ALSO_CALLED = (
    r"(?:[,(] )?(?:who )?(?:is )?(?:aka|a\.k\.a \.|(?:also |better )?(?:known as|called)|~goes by|short for|"
    r"the same (?:person )?as|(?:a )?nickname for) |'s (?:(?:full|real|legal) name|nickname) is |, i mean |"
    r", but _ calls? (?:him|her) "
)
_SAME = [
    WordPattern(rf"{_NAME.format('one')}(?:{_ALSO_CALLED}){_NAME.format('other')}(?!'s )"),
    WordPattern(r"^(?:(?:_ ){1,4}, )?(?P<one>PER) is ~(?P<other>PER) (?:[.!] |, |$)"),
    WordPattern(r"(?P<one>PER) and (?P<other>PER) are the same (?:person|guy|man|woman) "),
]
_NOT_SAME = [
    WordPattern(r"(?P<one>PER|ORG) is not (?:the same (?:_ )?as )?(?P<other>PER|ORG) (?:[.!,] |$)"),
    WordPattern(r"(?P<one>PER|ORG) and (?P<other>PER|ORG) are (?:two )?(?:different|separate|unrelated|not the same) "),
]
_ROLE_ENDINGS = ("er", "or", "ist", "ian", "ant", "ent", "mate", "friend", "in-law")
_ROLES = (
    lexicon.PEOPLE | lexicon.COMPANIONS | lexicon.word_set("spouse ex coach vet nurse landlord landlady lead hire work")
)


def is_role(noun: str) -> bool:
    """Whether the noun says what a person or a pet is to someone."""
    return noun.removeprefix("ex-") in _ROLES or (noun.endswith(_ROLE_ENDINGS) and lexicon.is_noun(noun))


def note_relations(sentence: list[Word]) -> None:
    """Gives each introduced name its `relation`. Two people of one name, as in "my Alex and yours", are parted."""
    for apart in filter(None, (pattern.search(sentence) for pattern in _NOT_SAME)):
        [one], [other] = apart["one"], apart["other"]
        if one.referents == other.referents and one.text != other.text:
            one.referents = (replace(one.referents[0], name=one.text, aliases=[], distinct_from=[], speaks=False),)
        one.referents[0].distinct_from.append(other.referents[0])
    for pattern in _RELATED:
        at = 0
        while found := pattern.search(sentence[at:]):
            [owner], [role], index = found["owner"], found["role"], at + found.span("name")[0]
            at += found.span()[1]
            person = sentence[index].referents[0]
            whose = f"{owner.referents[0].name}'s" if owner.referents else "your" if owner.low == "your" else "our"
            if owner.low == "my" and person in owner.referents and is_role(role.low):
                # Alex's "my cousin Alex" is not Alex.
                person = Referent(f"{sentence[index].text} ({whose} {role.low})", Counter(PER=1))
                sentence[index].referents = (person,)
            is_another = person not in owner.referents and not (person.speaks and person.name != sentence[index].text)
            if not (is_role(role.low) and is_another and (owner.referents or owner.low in ("your", "the", "from"))):
                continue
            relation = f"{whose} {role.low}"
            if person.relation not in (None, relation) and len(sentence[index].text.split()) == 1:
                person = replace(person, name=sentence[index].text, aliases=[], votes=person.votes.copy(), speaks=False)
                sentence[index].referents = (person,)
            person.relation = relation


def same_names(sentence: Sequence[Word]) -> tuple[Word, Word] | None:
    """Two names that the sentence says are one's."""
    if sentence and sentence[-1].low == "?":
        return None
    found = next(filter(None, (pattern.search(sentence) for pattern in _SAME)), None)
    if not found or any(word.low in ("not", "if", "maybe", "think") for word in sentence[: found.span()[0]]):
        return None
    return found["one"][0], found["other"][0]
