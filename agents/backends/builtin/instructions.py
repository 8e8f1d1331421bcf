"""Reads orders: a standing one as a statement of what its speaker wants, and a request to forget."""

from collections.abc import Sequence
from dataclasses import replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern, spaced, supplied
from factmill.agents.backends.builtin.english.verbs import find_verb
from factmill.agents.backends.builtin.english.words import Referent, Word

_FROM_NOW_ON = (
    r"(?:from (?:now|TIME|here) on(?:wards?)?|from TIME|TIME on|in (?:the )?future|(?:going|moving) forward|"
    r"by default) "
)
_ASKING = (
    r"(?:(?:ok|okay|also|and|oh|hey|so|but|please|pls|kindly|just|thanks|btw|actually|,) |"
    r"(?:can|could|would|will) you |i (?:want|need|would like|expect|prefer) you to |"
    r"i (?:would )?(?:prefer|rather|appreciate) (?:it )?(?:if |that |when )?you |you (?:should|must|can|may) |"
    rf"(?:remember|make sure|be sure|try) (?:to|you) |feel free to |{_FROM_NOW_ON})*"
)
_INSTRUCTION = WordPattern(
    rf"{_ASKING}(?P<when>(?:when|whenever|if|for|in|every time) (?:_ ){{1,12}}?, )?{_ASKING}"
    r"(?P<how>(?:always|only|never|(?:do|did) not(?: ever)?|not|stop|no more) )?(?P<order>[a-z]+ (?:_ )*?)"
    rf"(?:, )?(?:{_FROM_NOW_ON}|please |thanks |, )*(?:[.!?] )*$"
)
_LASTING = WordPattern(rf"{_FROM_NOW_ON}|(?:always|never|whenever|every time|anymore|ever again|prefer|rather) ")
_REPLIES = r"(?:answers|replies|responses|messages|explanations|summaries|emails|examples|code|tone|things) "
# How someone is to write to the speaker. Such an order outlasts the turn even without "always".
_MANNER = WordPattern(
    r"(?:answer|reply|respond|speak|talk|write)\w* (?:only |back )?"
    r"(?:(?:to )?(?:me |us |my _ |questions ))?(?:only )?(?:in|with|using|like|as|without|\w+ly) |(?:keep|"
    rf"make|format|limit|start|end) (?:_ ){{0,2}}{_REPLIES}|"
    r"keep it (?:short|brief|simple|concise|casual|formal) |be (?:more |less )?(?:brief|concise|direct|blunt|formal) |"
    r"(?:us(?:e|ing)|avoid|stick to|skip) (?:_ ){0,3}(?:units|spelling|emojis?|jargon|markdown|bullets?|lists|metric|"
    r"imperial|celsius|fahrenheit|format|english|language|time|pronouns|disclaimers) |(?:address|refer to) me "
)
_CONTACT = lexicon.word_set(
    "answer reply respond write use call email text message contact send cc address book schedule"
)
_CALL_ME = WordPattern(
    rf"(?:(?:_ ){{1,6}}?(?:,|but) )??(?P<request>{_ASKING}(?:(?:people|friends|everyone|my friends) )?"
    r"(?:calls? me|address me as|refer to me as) )(?P<name>(?:(?:mr|mrs|ms|dr) (?:\. )?)?_ (?:PER )?)"
    rf"(?:{_FROM_NOW_ON}|instead |please |now |[,.!?] |$)"
)
_IN_THIRD_PERSON = {"you": "it", "your": "its", "yourself": "itself"}
_FORGET = WordPattern(
    rf"{_ASKING}(?:(?:forget|erase|disregard|(?:do not|stop) (?:remember|stor|sav)\w*)|"
    r"(?:delete|remove|wipe)(?= .*\b(?:memory|memories|said|told|know) )) "
    r"(?:about |(?:everything |all |anything |what |that |when )?"
    r"(?:you know |i (?:ever |just )?(?:said|told you|mentioned) )(?:that |about |of )?"
    r"|(?:the fact )?that )?(?!to |it |that |this )(?P<what>(?:(?![.!?] )_ )+?)"
    r"(?:from (?:your )?memor\w+ |, |please |thanks )*(?:[.!?] )*$"
)
_LONGEST = 50


def instruction(sentence: Sequence[Word], speaker: Referent, listener: Referent | None) -> Clause | None:
    """`listener` is None when no one else has spoken."""
    if not sentence or len(sentence) > _LONGEST:
        return None
    start, end = sentence[0].start, sentence[-1].end
    me = Word("I", start, end, kind="pronoun", referents=(speaker,), low="i")
    if (call := _CALL_ME.match(sentence)) and _is_a_name(call["name"][-1]):
        start = sentence[call.span("request")[0]].start
        me = replace(me, start=start)
        return Clause([me, *supplied("want to be called", me), *call["name"]], 0, 1, start, end)
    found = _INSTRUCTION.match(sentence)
    if not found or len((order := found["order"]) + found["how"]) < 2:
        return None
    how, verb = [word.low for word in found["how"]], lexicon.lemma(order[0].low)
    is_ban = bool(how) and how[0] not in ("always", "only")
    is_asked = any(word.low == "you" for word in sentence[: found.span("order")[0]])
    forms = {"VBG"} if how == ["stop"] else {"VB", "VBD"} if is_asked else {"VB"}
    is_no_order = verb in ("mind", "worry", "thank", "have", "do", "know", "like")
    is_no_order |= "".join(word.low for word in order[1:2]) in ("from", "of")
    # "Work starts at nine" has a subject. After "always" or "never" the verb comes first, whatever follows it.
    is_no_order |= how not in (["always"], ["never"]) and find_verb(order) in (1, 2)
    if is_no_order or not lexicon.verb_forms(order[0].low) & forms:
        return None
    is_to_assistant = listener.role == "assistant" if listener else speaker.name.lower() == "user"
    is_rule = is_ban or any(word.low.startswith("when") for word in found["when"])
    is_lasting = _LASTING.search(sentence) or (is_rule and (is_to_assistant or not listener))
    if not (_MANNER.match(order) and (is_to_assistant or not listener)) and not (
        is_lasting and (is_to_assistant or not listener or verb in _CONTACT)
    ):
        return None
    whom = supplied("the assistant", me)
    if listener and not is_to_assistant:
        whom = [Word(listener.name, start, end, kind="pronoun", referents=(listener,), low="them")]
    manner = "never to" if "never" in how else "not to" if is_ban else " ".join(["to", *how])
    asked = [*supplied(verb, order[0]), *order[1:], *spaced(found["when"][:-1])]
    asked = [_about_listener(word, whom[0].referents) for word in asked]
    return Clause([me, *supplied("want", me), *whom, *supplied(manner, me), *asked], 0, 1, start, end)


def to_forget(sentence: Sequence[Word]) -> Clause | None:
    """What a request such as "Forget that I said X" names."""
    found = _FORGET.match(sentence) if len(sentence) <= _LONGEST else None
    return Clause(found["what"], 0, len(found["what"]), sentence[0].start, sentence[-1].end) if found else None


def _is_a_name(word: Word) -> bool:
    return word.is_thing or (word.kind == "word" and (word.text[0].isupper() or not lexicon.is_common(word.low)))


def _about_listener(word: Word, listener: tuple[Referent, ...]) -> Word:
    if word.low not in _IN_THIRD_PERSON:
        return word
    if listener:
        return replace(word, referents=listener)
    return replace(word, text=_IN_THIRD_PERSON[word.low], low=_IN_THIRD_PERSON[word.low], kind="word", referents=())
