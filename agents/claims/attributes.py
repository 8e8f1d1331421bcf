"""Properties that have one value at a time: one name for each, and the commonest ones where a model names none."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from factmill.agents.claims.words import FILLERS, numbers, stem, vocabulary, words
from factmill.schemas import ExtractedClaim

_UNSAID = FILLERS | vocabulary("a an the my his her their our your s of current present new latest")
_ENDINGS = (("ourite", "orite"), ("our", "or"), ("isation", "ization"), ("ence", "ense"), ("tre", "ter"))
_WORDS = {"fav": "favorite", "fave": "favorite", "telephone": "phone", "tel": "phone", "movie": "film"}
_WORDS |= {"kid": "child", "children": "child"}
_WORDS |= {"no": "number", "num": "number", "nr": "number", "#": "number", "cell": "mobile", "cellphone": "mobile"}
_NAMES = {
    "phonenumber": "phone",
    "contactnumber": "phone",
    "mobilenumber": "mobile",
    "mobilephone": "mobile",
    "mobilephonenumber": "mobile",
    "emailaddress": "email",
    "homeaddress": "address",
    "streetaddress": "address",
    "monthlyrent": "rent",
    "annualsalary": "salary",
    "ageinyear": "age",
    "dateofbirth": "birthdate",
    "datebirth": "birthdate",
    "postalcode": "postcode",
    "zipcode": "postcode",
    "surname": "lastname",
    "familyname": "lastname",
}
_PADDING = FILLERS | vocabulary("a an the")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+")

_ONE_VALUED = (
    r"favou?rite \w+(?: \w+){0,2}?|(?:(?:work|home|mobile|cell) )?(?:tele)?phone number|(?:mobile|cell) number"
    r"|(?:(?:work|home|personal) )?e-?mail(?: address)?|(?:home )?address|age|(?:monthly )?rent|salary|weight|height"
    r"|job title|time ?zone|shoe size|blood (?:type|group)|post ?code|zip code|username|surname|last name"
)
_PROPERTY = re.compile(
    rf"(?:(?P<my>my)|(?P<subject>.{{1,80}}?)['’]s) (?:(?:current|new) )?(?P<name>{_ONE_VALUED}) "
    r"(?:is|has changed to|changed to) (?:now |currently |still )?(?!not\b|no longer\b)(?P<value>.+?)(?: now)?\.?",
    re.IGNORECASE,
)
_AGE = re.compile(
    r"(?P<subject>.{1,80}?) (?:is|am) (?:now )?(?P<value>[\w-]+) years? old(?: now)?\.?",
    re.IGNORECASE,
)
COUNT = "number of "
_COUNTED = re.compile(
    r"(?P<subject>[^,;]{1,80}?) (?:now )?(?P<verb>has|have|owns?) "
    r"(?P<things>(?P<count>[\w,-]+) (?P<noun>[^\W\d]+))(?: now)?\.?",
    re.IGNORECASE,
)
# "Her rent is too high" gives no new rent.
_HAS_FIGURE = re.compile(r"[\d@]")
_TAKES_FIGURE = re.compile(r"number|mail|address|age|rent|salary|weight|height|size|code", re.IGNORECASE)


class Valued(NamedTuple):
    subject: str
    attribute: str
    value: str


def normal_name(attribute: str) -> str:
    """Alike for "Favourite_Colour" and "current favorite color"."""
    found = [_spelled(_WORDS.get(word, stem(word))) for word in words(attribute) if word not in _UNSAID]
    name = "".join(_WORDS.get(word, word) for word in found) or attribute.strip().casefold()
    return _NAMES.get(name, name)


def _spelled(word: str) -> str:
    for british, american in _ENDINGS:
        if len(word) > 4 and word.endswith(british):
            return word.removesuffix(british) + american
    return word


def normal_value(name: str, terms: Sequence[str]) -> list[str]:
    """Alike for "555 0101" and "555-0101", and for "thirty" and "30 years old"."""
    kept = [term for term in terms if term not in _PADDING] or list(terms)
    if name == "age" or name.startswith("number"):
        return numbers(kept) or kept
    if "phone" in name or "mobile" in name:
        return ["".join(kept)]
    return [term.replace(",", "") if _THOUSANDS.fullmatch(term) else term for term in kept]


def completed(item: ExtractedClaim, sentence: str) -> ExtractedClaim:
    """An attribute needs a subject and a value. The commonest attributes are recognised where none is given."""
    name = " ".join((item.attribute or "").split())
    if name and item.subject.strip() and item.object.strip():
        owner, _, rest = item.subject.replace("’", "'").rpartition("'s ")
        # A model may give "Ines's phone number" as the subject of "phone number".
        repeats = owner and normal_name(rest) == normal_name(name)
        return item.model_copy(update={"attribute": name, "subject": owner if repeats else item.subject})
    if not name and (counted := _COUNTED.fullmatch(sentence)) and numbers(words(counted["count"])):
        triple = {"subject": counted["subject"], "predicate": counted["verb"], "object": counted["things"]}
        return item.model_copy(update=triple | {"attribute": COUNT + counted["noun"].lower()})
    if found := _recognise(sentence):
        return item.model_copy(
            update={"subject": found.subject, "predicate": found.attribute, "object": found.value}
            | {"attribute": name or found.attribute}
        )
    return item if item.attribute is None else item.model_copy(update={"attribute": None})


def _recognise(sentence: str) -> Valued | None:
    if (match := _AGE.fullmatch(sentence)) and numbers(words(match["value"])):
        return Valued(match["subject"], "age", match["value"])
    if match := _PROPERTY.fullmatch(sentence):
        name = match["name"].lower()
        if name.startswith("favo") or not _TAKES_FIGURE.search(name) or _HAS_FIGURE.search(match["value"]):
            return Valued("I" if match["my"] else match["subject"], name, match["value"])
    return None
