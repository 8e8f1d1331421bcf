"""Reads a short answer as the statement that it makes: "Are you a nurse?" "Yes." is "I am a nurse"."""

from collections.abc import Sequence
from dataclasses import replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause, parse
from factmill.agents.backends.builtin.english.patterns import WordPattern, spaced, supplied
from factmill.agents.backends.builtin.english.predicates import affirmed, denied, in_present, with_predicate
from factmill.agents.backends.builtin.english.stance import asserted_part
from factmill.agents.backends.builtin.english.verbs import find_verb
from factmill.agents.backends.builtin.english.words import Referent, Word

_ECHO = r"(?:i|we|he|she|it|they) ~(?:am|is|are|was|were|do|does|did|have|has|can|will) "
_CLOSED = r"(?:(?P<since>(?:, )?(?:since|for) (?:_ ){1,4}?)(?=[.!] |$))?(?=[^\w'?]|$|but |and |thanks )"
_FILLER = r"(?:(?:oh|ah|well|um|hmm|haha|actually) (?:, )?)*"
_AGREED = r"(?:(?:that is|you are) (?:right|correct|true)|correct|exactly|indeed|confirmed) "
_YES = WordPattern(
    rf"{_FILLER}(?:(?:(?:yes|yeah|yep|yup|yea|sure|right|of course|absolutely|definitely|certainly) |{_AGREED}|"
    rf"(?:i )?sure (?:am|do) |{_ECHO})(?:, )??)+{_CLOSED}"
)
_NO = WordPattern(
    rf"{_FILLER}(?:(?:(?:no|nope|nah|never|not (?:really|at all|yet)|(?:of course|absolutely|definitely) not|"
    rf"that is (?:wrong|incorrect|not (?:right|true|correct))) |{_ECHO}(?:not|never) )(?:, )??)+{_CLOSED}"
)
_NO_MORE = WordPattern(
    rf"{_FILLER}(?:(?:no|nope|nah) (?:, )?)?(?:not (?:anymore|any more|any longer)|no longer|(?:i|"
    rf"we) used to) {_CLOSED}"
)
_QUALIFIED = WordPattern(r"(?:\W )*(?:but|if|and no|maybe|i wish|as if|right \W $|in my dreams|someday|one day|when) ")
_ASKED = WordPattern(
    r"(?:(?:_ ){0,9}?[,:–—-] |(?:and|so|but|also) )?"
    r"(?:(?:can|could) you confirm (?:that )?|is it (?:true|correct|right) that |am i right that )"
    r"(?P<statement>.+)\? $|"
    r"(?:(?:_ ){0,9}?[,:–—-] |(?:and|so|but|also) )?(?P<helper>am|is|are|was|were|do|does|did|have|has|can|will) "
    r"(?P<rest>.+)\? $"
)
# Offers, requests and questions about the talk itself, which state nothing when they are answered.
_NO_FACT = WordPattern(
    r"(?:or|not|anything|something|else|any other|help|sense|questions?|sure|ready|mean) |^(?:i|we|it|"
    r"that|this|there) |"
    r"^you (?:\w+ )?(?:want|like|need) (?:me|to|an?|some|more) |^you (?:mind|know (?:if|that|what|how)|think|see|agree|"
    r"understand|remember|tell|send|please|let|there|ok|okay) "
)
_OPEN_QUESTIONS = [
    (
        WordPattern(rf"(?:(?:_ ){{0,9}}?[,:–—-] |(?:and|so) )?(?:{question})(?:now |again |please |, please )?\? $"),
        answer,
    )
    for question, answer in (
        (r"(?:where|which city|what city) do you ~live (?:in )?", "live in"),
        (r"(?:where|who) do you ~work (?:for )?", "work at"),
        (r"where are you from ", "am from"),
        (r"how old are you ", "am"),
        (r"what (?:should|shall|can|do) i call you ", "go by"),
        (r"what are you allergic to ", "am allergic to"),
        (
            r"(?:(?:what|who|when) is|(?:can|could|may) i (?:have|get|take|ask)) (?P<thing>your (?:[a-z]\S* ){1,3}?)",
            "is",
        ),
    )
]
_WHICH = WordPattern(
    r"(?:(?:which|what) (?:[a-z]+ ){1,2}|what |(?P<where>where |when ))"
    r"(?P<question>(?:do|did|are|were|have) you (?!think |mean |say |want |do \?|doing |up )(?:[a-z]+ ){1,4})\? $"
)
_VALUE = WordPattern(
    rf"{_FILLER}(?:sure [,.] )?(?:it is |that would be |probably |definitely )?(?P<link>in |at |for |from |on )?"
    r"(?P<value>(?:(?![,.!?] )_ ){1,6}?)(?:[.!,] |$)"
)
_NO_VALUE = lexicon.INTERJECTIONS | lexicon.QUESTION_WORDS | lexicon.SUBJECTS | lexicon.AUXILIARIES
_NO_VALUE |= lexicon.word_set("not none nothing nowhere never guess dunno idk rather secret private later skip good")
_FIRST_PERSON = {"you": "i", "your": "my", "yourself": "myself", "any": "some", "ever": "", "still": "", "yet": ""}
# A longer turn says what it means by itself, and its "Yeah" is often only a way to begin.
_LONGEST_ANSWER = 16


def answered(
    asking: Sequence[Sequence[Word]], answer: Sequence[Sequence[Word]], speaker: Referent, *, to_assistant: bool
) -> Clause | None:
    """`asking` and `answer` are the sentences of two turns. The clause's words all stand at the answer."""
    if not asking or not answer:
        return None
    questions = [words for words in asking if words and words[-1].low == "?"]
    if (len(questions) > 1 and not _WHICH.search(questions[-1])) or not (questions or to_assistant):
        return None
    question, reply = (questions or asking)[-1], answer[0]
    if (len(question) < 4 and len(asking) > 1 and (at := asking.index(question))) or (
        [word.low for word in question[:2]] == ["is", "that"] and (at := asking.index(question))
    ):
        question = [*asking[at - 1][:-1], *supplied(", right ?", question[0])]
    is_brief = to_assistant or sum(map(len, answer)) <= _LONGEST_ANSWER
    said = (_NO_MORE.match(reply) or _NO.match(reply) or _YES.match(reply)) if is_brief else None
    if not (said and (clause := _proposed(question, said[0], speaker))):
        return _with_value(question, reply, speaker) if is_brief or len(reply) < 6 else None
    if _QUALIFIED.match(said.rest) or "?" in {word.low for word in said.rest[:1]}:
        return None
    if _NO_MORE.match(reply):
        return replace(clause, words=[*denied(clause).words, *supplied("anymore", reply[0])])
    if _NO.match(reply):
        return denied(replace(clause, words=[_any(word) for word in clause.words]))
    return replace(clause, words=[*clause.words, *(word for word in said["since"] if word.low != ",")])


def _any(word: Word) -> Word:
    return replace(word, text="any", low="any") if word.low == "some" else word


def _proposed(question: Sequence[Word], answer: Sequence[Word], speaker: Referent) -> Clause | None:
    """The statement that a question puts, or that an assistant makes about the user."""
    start, end = answer[0].start, answer[-1].end
    asked, helper = _ASKED.match(question), None
    if asked and asked["helper"]:
        helper, words = asked["helper"][0], asked["rest"]
    elif asked:
        words = asked["statement"]
    else:
        words = [word for word in asserted_part(question)[0] or question if word.low not in ".!?" or not word.low]
        you = next((at for at, word in enumerate(words) if word.low in ("you", "your")), len(words))
        is_open = any(word.low in lexicon.QUESTION_WORDS | {"if"} for word in words[:you])
        words = (
            [] if is_open or (you and find_verb(words[:you]) is not None and question[-1].low != "?") else words[you:]
        )
    if len(words) < 2 or _NO_FACT.search(words):
        return None
    words = _in_first_person(words, speaker, start, end)
    if not helper:
        clause = parse(words, start, end)
        return clause if clause.has_verb and affirmed(clause) is clause else None
    if (verb := _subject_end(words, helper)) is None:
        return None
    clause, helper = Clause(words, 0, verb, start, end), replace(helper, text=helper.low, start=start, end=end)
    if helper.low in ("do", "does", "did"):
        return affirmed(with_predicate(clause, [helper, *supplied("not", helper), *words[verb:]]))
    if words[0].low == "i" and helper.low in ("are", "were"):
        [helper] = supplied("am" if helper.low == "are" else "was", helper)
    return with_predicate(clause, [helper, *words[verb:]])


def _in_first_person(words: Sequence[Word], speaker: Referent, start: int, end: int) -> list[Word]:
    moved = [replace(word, start=start, end=end) for word in words if _FIRST_PERSON.get(word.low, "_")]
    for index, word in enumerate(moved):
        if low := _FIRST_PERSON.get(word.low):
            word.text = word.low = low
            if low != "some":
                word.kind, word.referents = "pronoun", (speaker,)
        elif word.low == "are" and index and moved[index - 1].low == "i":
            word.text = word.low = "am"
    return moved


def _subject_end(words: Sequence[Word], helper: Word) -> int | None:
    """Where the subject of a question ends, which no verb marks in "Is your flat quiet?"."""
    if words[0].low not in lexicon.POSSESSIVES | {"the"}:
        return 1 if words[0].referents and words[1].low != "'s" else None
    for at in range(2, min(len(words), 5)):
        is_verb = helper.low not in lexicon.BE and lexicon.verb_forms(words[at].low) & {"VB", "VBN"}
        is_name = words[at].label == "PER" and at + 1 < len(words)
        if is_verb or at == len(words) - 1 or not (is_name or lexicon.is_noun(words[at].low)):
            return at
    return None


def _with_value(question: Sequence[Word], reply: Sequence[Word], speaker: Referent) -> Clause | None:
    """The answer to an open question, when it is a bare value: "Where do you live?" "Leeds."."""
    given = _VALUE.match(reply)
    if not given or reply[-1].low == "?" or any(word.low in _NO_VALUE for word in given["value"]):
        return None
    value = given["value"]
    start, end = value[0].start, value[-1].end
    for pattern, verb in _OPEN_QUESTIONS:
        if (asked := pattern.match(question)) and find_verb(value) is None:
            subject = asked["thing"] if verb == "is" else supplied("you", value[0])
            words = [*_in_first_person(subject, speaker, start, end), *supplied(verb, value[0]), *spaced(value)]
            clause = Clause(words, 0, len(subject), start, end)
            return with_predicate(clause, [in_present(clause, words[clause.verb]), *words[clause.verb + 1 :]])
    if not (asked := _WHICH.search(question)) or find_verb(value) is not None:
        return None
    # "Which team did you join?" is "Did you join the Owls?", answered with yes.
    words, link = asked["question"], [replace(word, text=word.low) for word in given["link"]]
    at = next((at for at in range(3, len(words) - 1) if words[at + 1].low in lexicon.DETERMINERS), len(words))
    answer = [*words[:at], *spaced([*link, *value] if asked["where"] else value), *words[at:], question[-1]]
    return _proposed(answer, value, speaker) if link or not asked["where"] else None
