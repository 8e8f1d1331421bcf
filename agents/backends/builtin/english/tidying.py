"""Takes out of a clause the words that only keep a conversation going."""

from dataclasses import replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern, spaced

_OPENING = WordPattern(
    r"(?:(?:plus|also|because|though|although|anyways?|besides|otherwise|luckily|unfortunately|fortunately|sadly|"
    r"honestly|actually|personally|basically|definitely|overall|still|just|even|oh|well|yeah|,) |"
    r"(?:speaking|talking) (?:of|about) (?:_ ){1,5}?, |(?:on|in) (?:an?|the) (?:_ ){1,2}?(?:note|hand|side) |"
    r"in (?:other news|fact|any case) |on top of that |for (?:example|instance) |(?:as|like|since) (?:you|"
    r"i) (?:_ ){1,4}?, |"
    r"(?:as )?for me |since we (?:last )?(?:talked|spoke|chatted) |last time we (?:talked|spoke) |"
    r"to be honest |of course |(?:as|like) i (?:said|mentioned) |going further |"
    r"(?:not a|no) (?:problem|worries) |(?:big|good|great|exciting|bad) news |guess what )+"
)
_CLOSING = WordPattern(
    r"(?:(?:,|-|–|—) )?(?:(?:haha\w*|lol|lmao|too|as well|though|tho|for sure|after all|you know|ya know|by the way|"
    r"btw|of course|i think|i guess|i believe|honestly|actually|and|but|so|and stuff|speaking of|,) )+$|"
    r", (?:thanks|thank you|cheers|sounds|count (?:me|us)) (?:_ ){0,4}$"
)
_EMPHASIS = lexicon.word_set(
    "really totally definitely actually absolutely truly literally honestly seriously certainly"
)
_DEGREES = lexicon.word_set("so super pretty")


def tidied(clause: Clause) -> Clause:
    words, verb = clause.words, clause.verb
    opening = _OPENING.match(words[:verb])
    start = opening.span()[1] if opening and opening.span()[1] < verb else 0
    closing = _CLOSING.search(words[verb + 1 :])
    end = verb + 1 + closing.span()[0] if closing else len(words)
    kept = [at for at in range(start, end) if not _is_emphasis(clause, at)]
    if not any(at >= verb for at in kept):
        return clause
    tidy = [words[at] for at in kept]
    subject, verb = (sum(at < limit for at in kept) for limit in (clause.subject, verb))
    return replace(clause, words=spaced(tidy) if start else tidy, subject=subject, verb=verb)


def _is_emphasis(clause: Clause, at: int) -> bool:
    before, word, after = ("", *(word.low for word in clause.words), "")[at : at + 3]
    if before in ("not", "a", "an") or clause.words[at].quoted or not after:
        return False
    if word in _DEGREES:
        is_result = any(later.low in ("that", "i") for later in clause.words[at + 2 : at + 4])
        return before in lexicon.BE and lexicon.is_adjective(after) and after not in ("much", "many") and not is_result
    return word in _EMPHASIS or (word in ("also", "even") and clause.verb <= at < clause.verb + 3 and before != "not")
