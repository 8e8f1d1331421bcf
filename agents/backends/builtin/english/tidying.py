"""Takes out of a clause the words that only keep a conversation going."""

from dataclasses import replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern, spaced

_OPENING = WordPattern(
    r"(?:(?:plus|also|moreover|(?:because|though|although)(?! (?:_ )+, )|anyways?|besides|otherwise|luckily|"
    r"unfortunately|fortunately|sadly|honestly|actually|personally|basically|definitely|overall|still|just|even|"
    r"absolutely|certainly|totally|oh|well|yeah|,) |"
    r"(?:speaking|talking) (?:of|about) (?:_ ){1,5}?, |(?:on|in) (?:an?|the) (?:_ ){1,2}?(?:note|hand|side) |"
    r"in (?:other news|fact|any case) |on top of that |for (?:example|instance) |(?:as|like|since) (?:you|"
    r"i) (?:_ ){1,4}?, |"
    r"(?:as )?for me |since we (?:last )?(?:talked|spoke|chatted) |last time we (?:talked|spoke) |"
    r"to be honest |(?:i )?bet |in addition |funny enough |of course |(?:as|like) i (?:said|mentioned) |"
    r"going further |(?:not a|no) (?:problem|worries) |(?:big|good|great|exciting|bad) news |guess what )+"
)
_CLOSING = WordPattern(
    r"(?:(?:,|-|–|—) )?(?:(?:haha\w*|lol|lmao|too|as well|though|tho|for sure|after all|(?<!let )you know|ya know|"
    r"by the way|btw|of course|i think|i guess|i believe|honestly|actually|and|but|so|and stuff|speaking of|,|"
    r"even|either|indeed|for (?:example|instance)|to be honest|or something|(?:and|but) \w+ly|(?<=[–—-] )now) )+$|"
    r", (?:thanks|thank you|cheers|sounds|count (?:me|us)|well done) (?:_ ){0,4}$|"
    # A word to the listener, or an exclamation.
    r"(?:[,–—-]|and) (?:so )?(?:check (?:this|it|them) out|(?:take|have) a look|look (?:how|at)|let me|hang on|"
    r"why not|sure i|love (?:how|it)|wow|if you (?:know|want|like)) (?:_ )*$|"
    r"[,–—-] (?:(?:so|super|very|crazy|pretty|such an?|really) (?:[a-z]+ ){1,2}|unreal |amazing |awesome )$"
)
_ASIDE = WordPattern(r"(?:, (?:for (?:example|instance)|you know|of course|like i said|by the way) )(?=, )")
_EMPHASIS = lexicon.word_set(
    "really totally definitely actually absolutely truly literally honestly seriously certainly indeed personally"
)


def tidied(clause: Clause) -> Clause:
    words, verb = clause.words, clause.verb
    opening = _OPENING.match(words[:verb])
    start = opening.span()[1] if opening and opening.span()[1] < verb else 0
    closing = _CLOSING.search(words[verb + 1 :])
    end = verb + 1 + closing.span()[0] if closing else len(words)
    if end > verb + 2 and words[end - 2].low == "," and words[end - 1].low in lexicon.INTERJECTIONS - lexicon.PRAISE:
        end -= 2
    aside = _ASIDE.search(words)
    skipped = range(aside.span()[0], aside.span()[1] + 1) if aside else ()
    kept = [at for at in range(start, end) if at not in skipped and not _is_emphasis(clause, at)]
    if not any(at >= verb for at in kept):
        return clause
    tidy = [words[at] for at in kept]
    subject, verb = (sum(at < limit for at in kept) for limit in (clause.subject, verb))
    return replace(clause, words=spaced(tidy) if start else tidy, subject=subject, verb=verb)


def _is_emphasis(clause: Clause, at: int) -> bool:
    before, word, after = ("", *(word.low for word in clause.words), "")[at : at + 3]
    if before in ("not", "a", "an") or clause.words[at].quoted or not after:
        return False
    if word in lexicon.DEGREES:
        is_result = any(later.low in ("that", "i") for later in clause.words[at + 2 : at + 4])
        return before in lexicon.BE and lexicon.is_adjective(after) and after not in ("much", "many") and not is_result
    return word in _EMPHASIS or (word in ("also", "even") and clause.verb <= at < clause.verb + 3 and before != "not")
