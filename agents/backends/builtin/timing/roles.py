"""What one scope says of a fact: that it begins, that it ends, or nothing."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import Literal

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.timing import cues
from factmill.agents.backends.builtin.timing.fact import Fact
from factmill.agents.backends.builtin.timing.scopes import Scope, ScopeWord
from factmill.agents.temporal.mentions import TimeMention
from factmill.agents.temporal.quotes import Bound

Role = Literal["begins", "ends"]

UNTIL = lexicon.word_set("until till til through thru before to ending")

_FIRST_PERSON = lexicon.word_set("i me my we us our")
_MUTUAL = lexicon.word_set("marry wed meet")
_LIFE = lexicon.word_set("born b died d bear die birth death")


def own_times(scope: Scope, fact: Fact) -> list[ScopeWord]:
    """Its time phrases, less those that are denied, or that only describe a person or thing in it."""
    times = [word for word in scope.times if scope.before(word, 1) != ["not"] and not _is_of_a_life(scope, word, fact)]
    plain = [word for word in times if not word.bracketed and not _is_attributive(scope, word)]
    if plain or len(times) < 2:
        return plain or times
    # In a list of names with dates, each date follows its name.
    named = [word.end for word in scope.words if word.stem in fact.stems | fact.subject_stems]
    return [min(times, key=lambda word: min((word.start - end for end in named if end <= word.start), default=1e9))]


def role_of(scope: Scope, time: ScopeWord, fact: Fact) -> Role:
    lead = scope.lead(time)
    denied = bool({"not", "never"} & set(scope.lows)) and not fact.is_negated
    if lead in UNTIL and (lead != "to" or "from" in scope.lows):
        return "begins" if denied or not (fact.lasts or lead in ("until", "till")) else "ends"
    if lead == "since":
        return "ends" if denied and fact.can_end else "begins"
    return change_in(scope, fact) or "begins"


def change_in(scope: Scope, fact: Fact) -> Role | None:
    """Whether a verb here ends the fact, or hands something over to it. An event does not end."""
    for word, following in pairwise(scope.words):
        if word.lemma in ("stop", "quit", "cease") and following.lemma == fact.action != word.lemma:
            return "ends"
    if not (fact.lasts or (fact.can_end and fact.action in scope.lemmas)):
        return None
    for position, word in enumerate(scope.words):
        if word.bracketed or word.is_name or word.lemma == fact.action or _acts_on_another(scope, position, fact):
            continue
        if ends_something(scope, position) and word.lemma not in fact.lemmas:
            return "begins" if _governor(scope, position, fact) in ("to", "for") else "ends"
        if word.is_verb and word.lemma in cues.PASSING:
            return _side_of(scope, position, fact)
    # "I came over from Osaka".
    arrives = next((n for n, word in enumerate(scope.words) if word.lemma in ("come", "join", "arrive")), None)
    return "ends" if arrives is not None and _governor(scope, arrives, fact) == "from" else None


def ends_something(scope: Scope, position: int) -> bool:
    word = scope.words[position]
    pair = tuple(other.lemma for other in scope.words[position : position + 2])
    planned = {"almost", "nearly", "not", "never", "might"} & set(scope.before(word, 2))
    named = word.low in cues.ENDING_NOUNS or pair in cues.ENDING_PHRASES
    return not planned and (named or (word.is_verb and word.lemma in cues.ENDING))


def is_aside(scope: Scope, fact: Fact) -> bool:
    """Whether the fact is only taken for granted, as the sibling is in "my brother Oskar moved"."""
    verbs = scope.verbs
    if not verbs or any(verb.lemma == fact.action != "be" and verb.lemma != "have" for verb in verbs):
        return False
    subjects, objects = _places(scope, fact, fact.subject_stems), _places(scope, fact, fact.object_stems)
    # "Manet's friend Faure owned it": how two people are related is rarely what the time is about.
    ties = scope.lemmas & (cues.TIES & fact.lemmas | (cues.SPOUSES if fact.is_marriage else set()))
    if ties and fact.action != "have" and not scope.actions & (_MUTUAL | {"become"}) and scope.actions - {"be"}:
        return not (fact.is_marriage and scope.actions & cues.ENDS_MARRIAGE)
    if not objects:
        return False
    owned = [word for word in objects if word.stem in fact.head_stems]
    if fact.action == "have" and any(set(scope.before(word, 2)) & lexicon.POSSESSIVES for word in owned):
        indirect = any(
            w.low in lexicon.PREPOSITIONS for w in scope.words if verbs[0].start < w.start < objects[0].start
        )
        return (
            indirect or not (scope.actions & fact.causes or change_in(scope, fact)) or objects[0].start < verbs[0].start
        )
    pivot = verbs[0].start
    if not subjects:
        return objects[-1].start < pivot and fact.action == "be"
    places = [word.start for word in subjects + objects]
    if max(places) < pivot:
        return not (scope.actions & fact.causes & _MUTUAL or (change_in(scope, fact) and _is_pair(scope, places)))
    if min(places) > pivot and not fact.is_past:
        between = {word.low for word in scope.words if min(places) < word.start < max(places)}
        return not between & {"as", "to"} and not any(
            verb.lemma in fact.causes for verb in verbs if fact.action == "be"
        )
    return False


def is_over(scope: Scope, fact: Fact, *, dated: bool) -> bool:
    """Whether the scope says that the fact has ended, with or without a time."""
    if fact.is_negated or not fact.can_end or scope.lows[-1] == "?":
        return False
    if any(word.low in ("former", "ex") and _qualifies(scope, n, fact) for n, word in enumerate(scope.words)):
        return True
    if is_aside(scope, fact) or {"will", "going", "might", "may"} & {
        word.low for word in scope.words if not word.mention
    }:
        return False
    if cues.OVER.search(" ".join(scope.lows)):
        return True
    if change_in(scope, fact) == "ends" and any(verb.is_past for verb in scope.verbs):
        return bool(scope.stems & fact.stems) or not strangers(scope, fact)
    return not dated and any(verb.is_past and verb.lemma in cues.OVER_WHEN_PAST for verb in scope.verbs[:1])


def is_running(scope: Scope, duration: ScopeWord) -> bool:
    """Whether it lasts up to now, as "have lived" does, and "lived" and "had lived" do not."""
    verbs = scope.verbs
    if duration.low.endswith(("now", "so far", "already")) or not verbs:
        return True
    return verbs[0].low == "been" or not (verbs[0].is_past or verbs[0].low == "will")


def ahead_for(scope: Scope, duration: ScopeWord, bound: Bound) -> int | None:
    """The days for which it is to last, if it begins now: "no running for 8 weeks". Years have already run."""
    words = {*scope.lows, *duration.low.split()}
    is_perfect = words & {"have", "has", "been", "'ve", "since", "now", "already", "past", "last"}
    days = (bound.time.end - bound.time.start).days if bound.time and bound.time.end else 365
    return days if scope.verbs and days < 365 and "for" in words and not is_perfect else None


def strangers(scope: Scope, fact: Fact) -> bool:
    """Whether it names someone or something that the fact does not."""
    return any(word.is_name and word.stem not in fact.stems | fact.subject_stems for word in scope.words)


def bound_at(mention: TimeMention, fact: Fact, *, closing: bool = False) -> Bound:
    """`closing` takes the end of a range."""
    mention = mention.assuming("past") if fact.is_past and not mention.tense else mention
    return Bound(mention, mention.time, "end" if closing and mention.time and mention.time.kind == "range" else None)


def _acts_on_another(scope: Scope, position: int, fact: Fact) -> bool:
    """Whether the verb has an object of its own, as in "I left my bag at Orbel"."""
    rest = takewhile(
        lambda word: word.low.isalnum() and word.low not in lexicon.PREPOSITIONS, scope.words[position + 1 :]
    )
    things = [word for word in rest if word.stem and not word.mention and (word.is_verb or lexicon.is_noun(word.low))]
    pair = tuple(word.lemma for word in scope.words[position : position + 2])
    if not (things and scope.words[position].is_verb) or pair in cues.ENDING_PHRASES:
        return False
    ours = fact.stems | fact.subject_stems
    return not any(word.is_name or word.stem in ours or word.lemma in cues.POSITIONS for word in things)


def _qualifies(scope: Scope, position: int, fact: Fact) -> bool:
    """Whether "former" stands before the fact's own words. In "my former boss Lena", Lena is not the former."""
    following = scope.words[position + 1 : position + 5]
    owned = scope.lows[position - 1] in lexicon.POSSESSIVES
    return any(word.stem in fact.stems for word in following[: 1 if owned else None])


def _is_pair(scope: Scope, places: Sequence[int]) -> bool:
    """As in "Ines and Paul divorced"."""
    return any(word.low == "and" and min(places) < word.start < max(places) for word in scope.words)


def _places(scope: Scope, fact: Fact, stems: set[str]) -> list[ScopeWord]:
    spoken = bool(stems & fact.speaker_stems)
    found = [word for word in scope.words if word.stem in stems or (spoken and word.low in _FIRST_PERSON)]
    return [word for n, word in enumerate(found) if word.stem not in (other.stem for other in found[:n])]


def _side_of(scope: Scope, position: int, fact: Fact) -> Role:
    """Which side of "moved from A to B", "sold A to B" or "A was replaced by B" the fact is on."""
    verb = scope.words[position]
    governor = _governor(scope, position, fact)
    passive = "by" in scope.lows[position:] or bool(set(scope.before(verb, 3)) & lexicon.BE and verb.is_past)
    if governor is None:
        takes_over = verb.lemma in ("replace", "succeed") and not passive
        named_first = any(word.stem in fact.subject_stems for word in scope.words[:position])
        has_goal = bool({"to", "here", "in"} & set(scope.lows[position:])) and verb.lemma in fact.causes
        return "begins" if (takes_over and named_first) or (has_goal and "to" not in scope.lows) else "ends"
    if governor in ("from", "out"):
        return "ends"
    if governor in ("to", "into", "by", "for", "with"):
        return "begins"
    if verb.lemma in ("replace", "succeed") and not passive:
        return "ends" if any(word.stem in fact.subject_stems for word in scope.words[position:]) else "begins"
    return "ends" if verb.lemma in cues.GIVES_UP_OBJECT else "begins"


def _governor(scope: Scope, position: int, fact: Fact) -> str | None:
    """The preposition between a verb and the fact's words after it: "" for none, None without such words."""
    rest = scope.words[position + 1 :]
    named = {word.stem for word in scope.words[:position]}
    stems = (fact.object_stems | fact.subject_stems) - named
    matches = [n for n, word in enumerate(rest) if word.stem in stems]
    if not matches:
        return None
    first = next((n for n in matches if rest[n].is_name), matches[0])
    governors = [
        word.low
        for word, following in pairwise(rest[: first + 1])
        if word.low in ("from", "out", "to", "into", "by", "for", "with") and not following.mention
    ]
    return governors[-1] if governors else ""


def _is_of_a_life(scope: Scope, time: ScopeWord, fact: Fact) -> bool:
    """Such as "(born 1950)", or the "(1903–1995)" of someone who "was" something."""
    if not time.bracketed or fact.lemmas & _LIFE:
        return False
    if set(scope.before(time, 3)) & _LIFE:
        return True
    after = [word.low for word in scope.words if word.start >= time.end and not word.bracketed][1:3]
    return after[:1] in (["was"], ["is"]) and after[1:] in (["a"], ["an"]) and scope.sentence == 0


def _is_attributive(scope: Scope, time: ScopeWord) -> bool:
    """As in "the 1988 telethon"."""
    following = scope.words[scope.words.index(time) + 1 :][:1]
    has_article = bool(set(scope.before(time, 1)) & (lexicon.ARTICLES | lexicon.POSSESSIVES))
    return has_article and any(word.stem and not word.is_verb and word.low != "season" for word in following)
