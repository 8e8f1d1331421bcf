"""Chooses the clauses of a turn that make claims: those that are whole, can be understood, and are worth keeping."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from factmill.agents.backends.builtin.attributes import find_attribute
from factmill.agents.backends.builtin.claims import Proposition, continued, propose
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.predicates import verb_group
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.tidying import tidied
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Assertion, Reading

# The least salience of a claim. A turn of one or two sentences was most likely sent for what it says.
_IN_CHAT, _IN_A_NOTE, _IN_A_DOCUMENT = 0.5, 0.25, 0.1
_LONGEST = 60

_POINTERS = lexicon.word_set("this that these those")
_NEVER_FIRST = lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS | lexicon.AUXILIARIES | lexicon.QUESTION_WORDS
_NEVER_FIRST |= lexicon.INTERJECTIONS - {"great", "nice", "no"}
_NO_SUBJECT = WordPattern(
    rf"(?:{'|'.join(sorted(_NEVER_FIRST))}|"
    r"let|get|go|keep|come|sounds|looks|feels|seems|here|me|him|them|us|something|anything|everything|nothing|things|"
    r"glad|happy|grateful|thankful|excited|hope|hoping) |(?:a lot|lots|so much|much|a bit|all|one|some|both) $"
)
_PERSONA = WordPattern(r"you are (?:_ ){0,6}(?:assistant|ai|bot|chatbot|agent|model) ")
_DUMMY_IT = WordPattern(r"it (?:is|was|has been|can be) ~(?:not )?[a-z]+ (?:for me )?(?:\w+ing|to) ")


def select(
    reading: Reading, assertions: Sequence[Assertion], salience: Callable[[str], float], *, is_document: bool
) -> list[tuple[Assertion, Proposition]]:
    least = _IN_A_DOCUMENT if is_document else _IN_A_NOTE if reading.sentences <= 2 else _IN_CHAT
    chosen: list[tuple[Assertion, Proposition]] = []
    # The last clause that stood alone, which a later "it" may lean on.
    lead: tuple[Assertion, Proposition] | None = None
    for assertion in assertions:
        clause = tidied(assertion.clause) if assertion.clause.has_verb else assertion.clause
        if not (assertion.is_deliberate or _is_whole(clause, reading) or (clause.has_verb and find_attribute(clause))):
            continue
        proposition = propose(assertion)
        if assertion.is_deliberate or proposition.attribute:
            chosen.append((assertion, proposition))
            lead = None
            continue
        is_salient = salience(_as_spoken(clause, reading)) >= least
        if not _leans(clause):
            lead = assertion, proposition
            chosen += [lead] * is_salient
        elif is_salient and lead and _can_continue(lead[0], assertion):
            if chosen and chosen[-1] is lead:
                chosen.pop()
            chosen.append((replace(lead[0], end=assertion.end), continued(lead[1], clause)))
            lead = None
        elif is_salient and (vague := _with_something(clause)):
            chosen.append((assertion, propose(replace(assertion, clause=vague))))
    return chosen


def _is_whole(clause: Clause, reading: Reading) -> bool:
    """Whether it has a real subject and a verb, and says something of someone other than its listener."""
    subject = clause.subject_words
    if not clause.has_verb or not subject or len(clause.words) > _LONGEST:
        return False
    if (_NO_SUBJECT.match(subject) and not subject[0].referents) or _is_command(clause.words[clause.subject :]):
        return False
    has_inner_subject = any(word.low in lexicon.SUBJECTS - {"it"} for word in subject[1:])
    if has_inner_subject and "and" not in {word.low for word in subject}:
        return len(subject) > 2 and subject[0].low in lexicon.DETERMINERS | lexicon.POSSESSIVES
    last = verb_group(clause)[-1]
    if last is clause.words[-1] and (last.low in lexicon.AUXILIARIES | lexicon.BE or last.low in ("not", "never")):
        return False
    listeners = [word for word in clause.words if word.low in ("you", "your", "yours", "yourself", "ya")]
    if reading.speaker.role != "user":
        return not _PERSONA.match(clause.words) and (reading.speaker.named or subject[0].low not in ("i", "we"))
    return not listeners or (_is_specific(clause) and all(word.referents for word in listeners))


def _is_command(words: Sequence[Word]) -> bool:
    """Whether what looks like the subject is a verb: "Check out this", "Shares a photo"."""
    first, second = words[0].low, words[1].low
    opens_object = second in lexicon.DETERMINERS | lexicon.POSSESSIVES | {"me", "us", "it", "up", "out", "off"}
    return bool(lexicon.verb_forms(first) & {"VB", "VBZ"}) and opens_object and second not in ("'s", "that")


def _is_specific(clause: Clause) -> bool:
    return any(word.kind == "name" and word.label != "PER" for word in clause.words)


def _as_spoken(clause: Clause, reading: Reading) -> str:
    """In the first person, with names for "he" and "it". What an assistant says of "you" is judged as the user's."""
    swaps = {"you": "I", "your": "my"} if reading.speaker.role != "user" and clause.words[0].low != "i" else {}

    def spoken(word: Word) -> str:
        is_third = word.low in ("he", "she", "it", "they", "him", "them") and word.referents
        return render([word]) if is_third else swaps.get(word.low, word.text)

    return "".join(" " * word.spaced + spoken(word) for word in clause.words).strip()


def _leans(clause: Clause) -> bool:
    """Whether it points at something that it does not name."""
    subject, after = clause.subject_words, clause.words[clause.verb + len(verb_group(clause)) :]
    if _DUMMY_IT.match(clause.words[clause.subject :]):
        subject, after = [], after[2:]
    if subject and subject[0].low in _POINTERS and (len(subject) == 1 or not _is_specific(clause)):
        return True
    if after and after[0].low == "there" and not after[0].referents and not any(word.is_thing for word in after):
        return True
    if [word.low for word in after] in (["that"], ["this"], ["one"], ["so"]):
        return True
    return any(word.kind == "pronoun" and not word.referents for word in (*subject, *after[:3]))


def _can_continue(lead: Assertion, assertion: Assertion) -> bool:
    """One claim has one stance, so both must be plain."""
    is_plain = all(not (each.stance.hedged or each.stance.ended) for each in (lead, assertion))
    return is_plain and not lead.stance.negated and assertion.sentence - lead.sentence <= 1


def _with_something(clause: Clause) -> Clause | None:
    """A clause like "I bought it in Paris" is worth keeping even when "it" is a picture that we cannot see."""
    at = clause.verb + len(verb_group(clause))
    if not _is_specific(clause) or not clause.subject_words[0].referents or at == len(clause.words):
        return None
    word = clause.words[at]
    if word.low != "it":
        return None
    something = Word("something", word.start, word.end, low="something")
    return replace(clause, words=[*clause.words[:at], something, *clause.words[at + 1 :]])
