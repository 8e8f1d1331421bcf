"""Finds a clause's verb group, and restates the clause as affirmed, denied, or as it held before it ended."""

from collections.abc import Sequence
from dataclasses import replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause, parse
from factmill.agents.backends.builtin.english.patterns import WordPattern, spaced, supplied
from factmill.agents.backends.builtin.english.words import Word

_ANY_MORE = WordPattern(r"(?:anymore|any more(?= (?:$|,|because|since|so|but|now))|any longer|no more(?= $)) ")
_NO_LONGER = WordPattern(r"no longer ")
_STOPPED = WordPattern(
    r"~(?:(?:have|has|had) )?~(?:(?:stopped|quit|ceased|(?:gave|given) up(?: on)?) ~|BE ~done (?:with )?|"
    r"(?:decided|had) to (?:stop|quit|give up) )(?=\w+ing )"
)
_USED_TO = WordPattern(r"~used to ")
_DECIDED_AGAINST = WordPattern(
    r"(?:(?:have|has) )?~(?:(?:decided|chose|chosen|opted) (?:not to|to not|against)|"
    r"changed (?:my|our|his|her|their) minds? about|(?:backed|pulled) out of(?= \w+ing)|"
    r"(?:dropped|scrapped|abandoned|cancell?ed|shelved) (?:_ )?plans? (?:to|of)) "
)
_MOVE = r"(?:(?P<owner>my|our|the) |(?P<name>PER) 's )(?:planned |big )?"
_MOVE += (
    r"(?:(?P<what>move|relocation|transfer|job) (?:to|at|with) (?P<to>LOC|ORG)|(?P<where>LOC|ORG) (?P<noun>move|job)) "
)
_IS_OFF = WordPattern(
    rf"{_MOVE}(?:(?:is|was|has|been|got) |~)*(?:off|cancell?ed|called off|(?:fell|fallen) through|not happening|"
    r"no longer happening) "
)
_CALLED_OFF = WordPattern(rf"(?:(?:have|has) )?~(?:cancell?ed|called off|scrapped|abandoned) {_MOVE}")
_EMPHATIC = lexicon.word_set("really even ever actually")


def verb_group(clause: Clause) -> list[Word]:
    """From the first auxiliary to the main verb, with the adverbs between: "has never really liked"."""
    group: list[Word] = []
    auxiliary = None
    for word in clause.words[clause.verb :]:
        if auxiliary != "" and (lexicon.is_adverb(word.low) or word.low == "no"):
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


def with_predicate(clause: Clause, predicate: Sequence[Word]) -> Clause:
    return replace(clause, words=[*clause.words[: clause.verb], *spaced(predicate)])


def in_present(clause: Clause, verb: Word) -> Word:
    """The form of the verb that goes with the clause's subject."""
    base, lows = lexicon.lemma(verb.low), [word.low for word in clause.subject_words]
    is_plural = lows[-1:] in (["we"], ["they"], ["you"]) or "and" in lows or lexicon.is_plural("".join(lows[-1:]))
    if base == "be":
        form = "are" if is_plural else "am" if lows == ["i"] else "is"
    else:
        form = base if is_plural or lows == ["i"] else lexicon.inflected(base, "VBZ")
    return replace(verb, text=form, low=form, spaced=True)


def affirmed(clause: Clause) -> Clause:
    """Without "not", "never", "no longer" and the "do" that they need."""
    group = verb_group(clause)
    kept = [word for word in group if word.low not in ("not", "never", "no", "longer")]
    if len(kept) == len(group):
        return clause
    kept = [word for word in kept if word.low not in _EMPHATIC]
    if len(kept) > 1 and kept[0].low in ("do", "does", "did"):
        helper, *adverbs, verb = kept
        is_past = helper.low == "did"
        form = supplied(lexicon.inflected(verb.low, "VBD"), verb) if is_past else [in_present(clause, verb)]
        kept = [*adverbs, *form]
    return with_predicate(clause, [*kept, *clause.words[clause.verb + len(group) :]])


def denied(clause: Clause) -> Clause:
    predicate = clause.words[clause.verb :]
    at = next((at for at, word in enumerate(predicate) if not lexicon.is_adverb(word.low)), 0)
    verb, rest = predicate[at], predicate[at + 1 :]
    is_main = verb.low in ("have", "has", "had", "do", "does", "did") and len(verb_group(clause)) == at + 1
    if verb.low in lexicon.AUXILIARIES and not is_main:
        return with_predicate(clause, [verb, *supplied("not", verb), *rest])
    forms = lexicon.verb_forms(verb.low)
    helper = "does" if "VBZ" in forms else "do" if "VB" in forms and lexicon.lemma(verb.low) == verb.low else "did"
    return with_predicate(clause, [*supplied(f"{helper} not {lexicon.lemma(verb.low)}", verb), *rest])


def as_it_held(clause: Clause) -> Clause | None:
    """The plain statement that the clause says is over: "I drink tea" for "I have stopped drinking tea"."""
    predicate = clause.words[clause.verb :]
    if ending := _STOPPED.match(predicate) or _USED_TO.match(predicate):
        if ending.rest and lexicon.verb_forms(ending.rest[0].low) & {"VB", "VBG"}:
            return with_predicate(clause, [in_present(clause, ending.rest[0]), *ending.rest[1:]])
        return None
    plain = affirmed(clause)
    if _NO_LONGER.search(verb_group(clause)):
        return plain
    if (plain is not clause or predicate[-2:][0].low == "no") and (ending := _ANY_MORE.search(plain.words)):
        return replace(plain, words=[*plain.words[: ending.span()[0]], *ending.rest])
    return None


def as_cancelled(clause: Clause) -> Clause | None:
    """The denial that calls a plan off, for a clause that does so in other words: "I decided against moving"."""
    predicate = clause.words[clause.verb :]
    if (against := _DECIDED_AGAINST.match(predicate)) and against.rest and lexicon.verb_forms(against.rest[0].low):
        verb, *rest = against.rest
        return with_predicate(clause, [*supplied(f"will not {lexicon.lemma(verb.low)}", verb), *rest])
    is_off = _IS_OFF.match(clause.words[clause.subject :])
    if not (plan := is_off or _CALLED_OFF.match(predicate)):
        return None
    who = [replace(word, low="i") for word in plan["owner"] if word.referents] or plan["name"]
    if not is_off:
        who = who or clause.subject_words
    elif not who and clause.speaker:
        who = [replace(plan["owner"][0], kind="pronoun", referents=(clause.speaker,), low="i")]
    action = "join" if (plan["what"] or plan["noun"])[0].low == "job" else "move to"
    words = [*who, *supplied(f"will not {action}", predicate[0]), *(plan["to"] or plan["where"])]
    return parse(words, clause.start, clause.end) if who else None
