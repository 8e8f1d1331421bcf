"""Whether a clause asserts, denies, doubts, plans or merely imagines what it says."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause, parse
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.predicates import as_cancelled, as_it_held, denied, verb_group
from factmill.agents.backends.builtin.english.words import Word
from factmill.schemas import Modality


@dataclass(frozen=True, slots=True)
class Stance:
    negated: bool = False
    hedged: bool = False
    # "No longer", "used to": it held once.
    ended: bool = False
    modality: Modality = "asserted"

    @property
    def is_unreal(self) -> bool:
        return self.modality in ("wished", "imagined")


_UNSURE = Stance(hedged=True)
_REPORTED = Stance(hedged=True, modality="reported")
_WISHED = Stance(hedged=True, modality="wished")
_IMAGINED = Stance(hedged=True, modality="imagined")

_SOMEONE = r"(?:(?!that |because |when |if |i |we )_ ){1,5}?"
_HELPERS = r"(?:(?:do|does|did|have|has|had|am|is|are|was|were|been|keeps?|kept) |~)*?"
_RUMOUR = r"(?:rumou?rs?|word|gossip|talk|story|speculation|reports?|legend)"
# Words that introduce a statement, and how they leave it. The first that fits is taken.
_LEAD_INS = [
    (WordPattern(rf"(?:{pattern})(?:[,:] )?(?:that |if |whether )?"), stance)
    for pattern, stance in (
        (
            r"(?:it|that) (?:is|was) ~(?:not ~(?:true|correct|the case|accurate|like|as if|as though)|untrue|false|"
            r"incorrect|wrong to say|an? (?:_ )?(?:lie|myth|misconception)|nonsense) |"
            r"(?:there is )?no (?:way |truth (?:to|in) the _ )",
            Stance(negated=True),
        ),
        (
            rf"(?:i|we) {_HELPERS}(?:not ~(?:think|believe)|doubt) |it is ~(?:unlikely|doubtful) ",
            Stance(negated=True, hedged=True),
        ),
        (
            rf"(?:{_SOMEONE}|i |we ){_HELPERS}(?:den(?:y|ies|ied)|disput(?:es|ed)|(?:not|never) ~(?:say|said|claim\w*|"
            rf"thinks?|believes?)) (?:(?:the )?{_RUMOUR} )?",
            replace(_REPORTED, negated=True),
        ),
        (
            r"(?:it |i )?~(?:turn(?:s|ed) out|so happens) |(?:the )?(?:_ )?(?:truth|thing|fact|news) is |"
            r"(?:i |we )?~(?:want(?:ed)? to|thought i would|have to|should|must|forgot to) "
            r"(?:let you know|tell you|say|mention|share|admit) |"
            r"(?:please )?(?:remember|note|keep in mind|bear in mind|do not forget|just so you know|you know) |"
            rf"(?:i|we) {_HELPERS}(?:found out|learn(?:ed|t)|reali[sz]ed|discovered|mean|can confirm|can not believe|"
            r"(?:glad|happy|pleased|proud|excited|thrilled|sorry|sad) to (?:say|announce|share|report|tell you)) |"
            r"(?:it|that|this) ~remind(?:s|ed) me of (?:when|the time(?: when)?) (?!i was an? )|i will be honest |"
            r"it is ~true |i (?:can )?(?:see|understand|know|noted?|remember) (?=that |you |your )",
            Stance(),
        ),
        (
            rf"(?:i|we) {_HELPERS}(?:not )?~(?:think|believe|guess|suppose|suspect|reckon|assume|bet|sure|feel like|"
            r"wonder|would say) |(?:it |i )?(?:seems|looks|appears) (?:like |as if )?|"
            r"it is ~(?:possible|likely) |(?:think|guess) (?!~(?:again|back|about|of) )",
            _UNSURE,
        ),
        (rf"(?:i|we) {_HELPERS}(?:thought|assumed|believed|used to think|feared|imagined?) ", _IMAGINED),
        (
            rf"(?:there (?:is|are|was) )?(?:an? |the )?(?:_ )?{_RUMOUR} (?:has it |(?:on the street |going a?round )?"
            r"(?:(?:is|says?) |(?=that |[,:] |i |[A-Z]|$)))|"
            r"it is ~(?:said|rumou?red|alleged|reported|claimed|believed) |"
            rf"(?:i|we) {_HELPERS}(?:hear|heard|read|told(?! _ (?:that )?(?:i|we|my) ))(?: somewhere)? "
            rf"(?:(?:an? )?{_RUMOUR} |from _ (?:_ (?=that ))?)?|"
            rf"{_SOMEONE}{_HELPERS}(?:says?|said|saying|claim(?:s|ed|ing)?|alleg(?:es?|ed)|insist(?:s|ed)?|swears?|"
            r"thinks?|thought|believes?|reckons?|assumes?|suspects?|heard|mentioned|"
            r"(?:told|tells?|telling) (?:me|us|everyone|people|him|her|them|PER)) ",
            _REPORTED,
        ),
    )
]
_DISOWNS = WordPattern(
    r"(?:that|it|which|this) (?:is|was) ~(?:a (?:lie|joke)|not ~true|false|untrue) $|i (?:lied|was lying) "
)
_IRRESISTIBLE = lexicon.word_set("stop help wait resist")
_HEDGES = WordPattern(r"(?:maybe|perhaps|probably|possibly|presumably|might|may) |, i (?:think|believe|guess) $")
_HEARSAY = WordPattern(
    r"(?:apparently|supposedly|reportedly|allegedly|according to) |(?:is|are|was|were) (?:said|rumou?red|alleged|"
    r"believed|thought|reported) to |, (?:or so _ _ (?:_ )?|i hear |i am told |(?:_ ){1,2}(?:says?|said|claims?) )$|"
    r"claim(?:s|ed) to |den(?:y|ies|ied) (?:ever )?\w+ing "
)
_WISH = WordPattern(
    rf"{_HELPERS}(?:(?:want|wish|hop|dream|aspir|long|yearn)(?:e?s|e|ed|t|ing)? |would ~(?:love|like) |"
    r"(?:dying|itching|looking|keen|eager|tempted) to |(?:think|thinking|thought) (?:of|about) \w+ing |considering )|"
    r"(?:_ )*?hopefully "
)
_PREFERENCE = WordPattern(r"~(?:want|would like) (?:(?!to )_ ){0,3}(?:answers|replies|responses|explanations) ")
_AMBITION = WordPattern(r"(?:dream|wish|hope|ambition|fantasy) (?:is|was|would be|has ~been) (?:to|that) ")
_NOT_REAL = WordPattern(
    rf"{_HELPERS}(?:almost|nearly|(?:came|come) (?:_ )?close to) "
    r"(?!always |never |every |done |finished |\w+ly |NUM )\w|"
    r"~(?:would (?!~(?:rather|prefer|never|recommend|suggest|often) )|(?:could|should|might) ~(?:not )?have )|"
    r"~(?:could ~(?!not |never |see |hear |feel |tell |barely |hardly |finally |already ))|"
    r"WAS ~(?:going|about|supposed|meant|planning|set|due) to |had ~(?:planned|intended|meant) to "
)
_HABIT = WordPattern(
    r"when (?:i|we) (?:was|were) |as a (?:kid|child|teenager) |growing up |would always |every _ |for hours "
)
_CONDITION = WordPattern(
    r"(?:will|would|could|might|going to) (?:_ )*?(?:(?<!see )(?<!ask )(?<!know )(?<!check )(?<!even )if|unless) "
)
_PLAN = WordPattern(
    r"(?:~|not |never |no longer )*(?:will|shall) |(?:BE |have been |has been |do |does )?(?:~|not |no longer )*"
    r"(?:(?:plan|intend)(?:s|ning|ing)? (?:to|on) |about to )|"
    r"BE (?:~|not |no longer )*(?:going to |(?:moving|relocating|emigrating|transferring|flying) (?:back |over )?to |"
    r"(?:joining|marrying|starting at|getting married) )"
)
_WISHFUL_WORDS = re.compile(
    r"\b(?:(?:want|hop|plan|wish|dream|intend|aim|tr[yi]|appl[yi]|consider|refus|declin|pretend|fail)\w* (?:to|of|on|"
    r"\w+ing)|"
    r"think\w* (?:of|about)|thought (?:of|about)|would|should|could|must|almost|nearly|need\w* to|wish\w*|hop(?:e|es|"
    r"ing|efully)|"
    r"asked \w* ?to|supposed to|about to|whether|if|imagine|suppose|let 's|let us)\b"
)
_WHENEVER = WordPattern(r"if (?:(?![,?] )_ )+, (?:i|we) (?:usually|always|often|normally|tend to) (?:(?!\? )_ )+$")
_TAG = WordPattern(
    r", (?:right|correct|no|huh|eh|yeah|(?:is|are|was|were|do|does|did|has|have)(?: not)? \w+(?: right| correct)?) \? $"
)


def asserted_part(sentence: Sequence[Word]) -> tuple[Sequence[Word], bool]:
    """What is left once questions and suppositions are gone, and whether it asks to be confirmed."""
    lows = [word.low or "_" for word in sentence]
    if _WHENEVER.match(sentence):
        return [replace(sentence[0], text="When", low="when"), *sentence[1:]], False
    if lows and lows[0] in ("if", "unless", "suppose", "imagine"):
        return (), False
    if "?" not in lows[-3:]:
        is_inverted = len(lows) > 2 and lows[0] in lexicon.AUXILIARIES and lows[1] in lexicon.SUBJECTS - {"it"}
        is_open = len(lows) > 2 and lows[0] in lexicon.QUESTION_WORDS and lows[1] in lexicon.AUXILIARIES
        return () if is_inverted or is_open else sentence, False
    if tag := _TAG.search(sentence):
        return sentence[: tag.span()[0]], True
    # "I moved to Graz, did you know?" still says something.
    for index in range(len(lows) - 2, 2, -1):
        if lows[index] in (",", "-", "–", "—", ";") and lows[0] not in lexicon.AUXILIARIES | lexicon.QUESTION_WORDS:
            following = lows[index + 1]
            if lows[index] != "," or following in lexicon.AUXILIARIES or following in lexicon.QUESTION_WORDS:
                return sentence[:index], False
    return (), False


def take_stances(clauses: Sequence[Clause], *, unsure: bool) -> list[tuple[Clause, Stance]]:
    """Each clause of a sentence without any "I think" or "Ines told me", and how it is meant."""
    taken: list[tuple[Clause, Stance]] = []
    start = outer = _UNSURE if unsure else Stance()
    is_introduced = False
    for whole in clauses:
        if _DISOWNS.match(whole.words):
            taken = [(clause, _REPORTED) for clause, _ in taken]
        # In "I wish I lived in Graz and worked at Orbel", the second clause is wished too.
        if whole.link not in ("and", ",") and not is_introduced:
            outer = start
        clause, lead_in = _without_lead_in(whole)
        is_introduced = clause is None
        outer = lead_in or outer
        clause, stance = _stance(clause or whole, outer)
        taken.append((replace(clause, verb=len(clause.words)) if is_introduced else clause, stance))
        if stance.is_unreal and _governs_a_clause(clause):
            outer = replace(stance, negated=False, ended=False)
        elif outer.negated and not is_introduced:
            # A denial of two things together does not say which is false.
            outer = _REPORTED
    return taken


def _governs_a_clause(clause: Clause) -> bool:
    return any(word.low in lexicon.SUBJECTS | {"that", "my"} for word in clause.words[clause.verb :][:4])


def _without_lead_in(clause: Clause) -> tuple[Clause | None, Stance | None]:
    """No clause if it is a lead-in alone, as in "Rumour has it, …"."""
    for pattern, stance in _LEAD_INS:
        if not (lead_in := pattern.match(clause.words[clause.subject :]) or pattern.match(clause.words)):
            continue
        if not (words := lead_in.rest):
            return None, stance
        inner = parse(words, words[0].start, clause.end)
        if inner.has_verb and words[0].low not in lexicon.PREPOSITIONS - {"in", "at"} | lexicon.QUESTION_WORDS:
            innermost, further = _without_lead_in(inner)
            if innermost and further and not (stance.hedged or stance.negated):
                return innermost, further
            return inner, stance
    return clause, None


def _stance(clause: Clause, outer: Stance) -> tuple[Clause, Stance]:
    if not clause.has_verb:
        return clause, outer
    if cancelled := as_cancelled(clause):
        return cancelled, replace(outer, negated=True, modality="planned" if not outer.hedged else outer.modality)
    negated, predicate = _is_denied(clause), clause.words[clause.verb :]
    stance = replace(outer, hedged=outer.hedged or bool(_HEDGES.search(clause.words)))
    if outer.modality == "asserted":
        if _HEARSAY.search(clause.words) or _is_in_quotes(clause):
            stance = _REPORTED
        elif _WISH.match(predicate) or _AMBITION.search(clause.words) or clause.words[0].low == "hopefully":
            stance = stance if negated or _PREFERENCE.match(predicate) else _WISHED
        elif (
            _NOT_REAL.match(predicate) and not (predicate[0].low == "would" and _HABIT.search(clause.words))
        ) or _CONDITION.search(predicate):
            stance = _IMAGINED
        elif _PLAN.match(predicate):
            stance = replace(stance, modality="planned")
    if outer.negated:
        return (clause if negated else denied(clause)), replace(
            stance, negated=not negated, hedged=outer.hedged or negated
        )
    ended = stance.modality != "planned" and as_it_held(clause) is not None
    return clause, replace(stance, negated=negated and not ended, ended=ended)


def _is_denied(clause: Clause) -> bool:
    group = [word.low for word in verb_group(clause)]
    after = [word.low for word in clause.words[clause.verb + len(group) :][:2]]
    if {"not", "never", "longer"}.intersection(group):
        # "Cannot stop eating" denies nothing that anyone would look for.
        return "only" not in (*group, *after[:1]) and not (group[0] in ("can", "could") and group[-1] in _IRRESISTIBLE)
    is_none = len(after) > 1 and after[0] == "no" and after[1] not in ("to", ",") and lexicon.lemma(group[-1]) != "say"
    return is_none or clause.words[clause.subject].low == "neither"


def _is_in_quotes(clause: Clause) -> bool:
    return clause.words[clause.verb].quoted and clause.words[clause.subject].quoted


def is_imagined(words: Sequence[str]) -> bool:
    """Whether what follows these words is a wish, a plan or a condition."""
    return bool(_WISHFUL_WORDS.search(" ".join(words)))
