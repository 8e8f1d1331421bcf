"""Tells a whole clause from a scrap of one, which would make a garbled claim."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.predicates import verb_group
from factmill.agents.backends.builtin.english.verbs import opens_complement
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Reading

POINTERS = lexicon.word_set("this that these those")

# In words.
_LONGEST = 60
_NEVER_FIRST = lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS | lexicon.AUXILIARIES | lexicon.QUESTION_WORDS
_NEVER_FIRST |= lexicon.INTERJECTIONS - {"great", "nice", "no"}
_NO_SUBJECT = WordPattern(
    rf"(?:{'|'.join(sorted(_NEVER_FIRST))}|"
    r"let|get|go|keep|come|sounds|looks|feels|seems|here|me|him|them|us|something|anything|everything|nothing|things|"
    r"glad|happy|grateful|thankful|excited|hope|hoping) |(?:a lot|lots|so much|much|a bit|all|one|some|both) $"
)
_PERSONA = WordPattern(r"you are (?:_ ){0,6}(?:assistant|ai|bot|chatbot|agent|model) ")
# What is left of an opinion or a reaction whose own clause was not found.
_ONLY_A_LEAD_IN = WordPattern(
    r"(?:i|we) ~(?:(?:guess|agree|bet|suppose|reckon|mean|take a look|remember you|forgot to (?:mention|say)) |"
    r"(?:remember|believe|think|know|hope|see|understand|felt|feel) (?:so |not )?$)"
)
_FEELING_ALONE = WordPattern(r"~(?:excited|thrilled|stoked|pumped|proud|looking forward|giving it) ")
# "… when my friends", "… which I".
_BREAKS_OFF = WordPattern(r"(?:when|while|because|where|which) (?:my (?:[a-z]+ ){1,2}|i |we )?$")
_AFTER_NOUNS = ("of", "for", "with", "and", "just", "")
# The last is a number's, as in "Invoice 2291".
_STANDS_FOR_A_NOUN = POINTERS | {"there", "one", "two", "someone", ""}
_NEED_MORE = ("not", "never", "wish", "mistaken")


def is_whole(clause: Clause, reading: Reading) -> bool:
    """Whether it has a real subject and a verb, and says something of someone other than its listener."""
    subject = clause.subject_words
    if not clause.has_verb or not subject or len(clause.words) > _LONGEST:
        return False
    if (_NO_SUBJECT.match(subject) and not subject[0].referents) or _is_command(clause.words[clause.subject :]):
        return False
    if clause.words[0].low in ("let", "hoping", "fingers", "been") or subject[0].low in ("me", "us", "him", "them"):
        return False
    verb = clause.words[clause.verb]
    if verb.low == "be" or _FEELING_ALONE.match(subject) or _is_cut_short(clause):
        return False
    if not any(word.is_thing or word.kind == "pronoun" for word in subject):
        is_noun = subject[-1].low in _STANDS_FOR_A_NOUN or lexicon.is_noun(subject[-1].low)
        following = "".join(word.low or word.text for word in clause.words[clause.verb + 1 : clause.verb + 2])
        # "Bonus points for trying" and "asking friends of mine" have no verb, only a noun that could be one.
        is_adjective = len(subject) == 1 and lexicon.is_adjective(subject[0].low) and following == "a"
        is_doubtful = lexicon.is_noun(verb.low) and (is_adjective or following in _AFTER_NOUNS)
        if is_doubtful or not (is_noun or len(subject) > 2 or subject[0].low in lexicon.ARTICLES):
            return False
    if _is_misread(clause):
        return False
    if "VBD" in lexicon.verb_forms(subject[0].low) and not lexicon.is_noun(subject[0].low):
        return False
    has_inner_subject = any(word.low in lexicon.SUBJECTS - {"it"} for word in subject[1:])
    if has_inner_subject and "and" not in {word.low for word in subject}:
        return len(subject) > 2 and subject[0].low in lexicon.DETERMINERS | lexicon.POSSESSIVES
    last = verb_group(clause)[-1]
    if last is clause.words[-1] and (last.low in lexicon.AUXILIARIES | lexicon.BE or last.low in _NEED_MORE):
        return False
    listeners = [word for word in clause.words if word.low in ("you", "your", "yours", "yourself", "ya")]
    if reading.speaker.role != "user":
        return not _PERSONA.match(clause.words) and (reading.speaker.named or subject[0].low not in ("i", "we"))
    # "You would love it" is the speaker's guess.
    is_guess = subject[0].low == "you" and any(word.low in lexicon.MODALS for word in verb_group(clause))
    return not is_guess and all(word.referents for word in listeners)


def _is_misread(clause: Clause) -> bool:
    """Whether the word that was taken for the verb cannot be this subject's."""
    subject, [verb, *rest] = clause.subject_words, clause.words[clause.verb :]
    lows = [word.low for word in subject]
    if lows[-1] in ("i", "you", "we") and len(lows) > 1 and lows[-2] not in ("and", ",", "or"):
        return lows[-2] in lexicon.CONJUNCTIONS | lexicon.QUESTION_WORDS | {"that"}
    if lows.count(",") == 1 and not subject[-1].is_thing and lows[-1] != "there":
        return True
    if verb.low in lexicon.AUXILIARIES or lexicon.is_adverb(verb.low) or subject[-1].kind == "pronoun":
        return False
    forms = lexicon.verb_forms(verb.low)
    if "VBG" in lexicon.verb_forms(lows[0]) and len(lows) > 1 and not lexicon.is_plural(lows[1]):
        # "Fishing with Paul calms me" has an object, where "Fighting for fair chances in sport" has none.
        has_object = bool(rest) and opens_complement(rest[0]) and rest[0].low not in lexicon.PREPOSITIONS
        return not forms & {"VBZ", "VBD"} or (lexicon.is_noun(verb.low) and not has_object)
    return lexicon.is_noun(verb.low) and not any(word.is_thing or _is_plain_noun(word) for word in subject)


def _is_plain_noun(word: Word) -> bool:
    return word.low in POINTERS | {"one", "there"} or (lexicon.is_noun(word.low) and word.low not in lexicon.PRAISE)


def _is_command(words: Sequence[Word]) -> bool:
    """Whether what looks like the subject is a verb: "Check out this", "Shares a photo"."""
    first, second = words[0].low, words[1].low
    opens_object = second in lexicon.DETERMINERS | lexicon.POSSESSIVES | {"me", "us", "it", "up", "out", "off"}
    return bool(lexicon.verb_forms(first) & {"VB", "VBZ"}) and opens_object and second not in ("'s", "that")


def _is_cut_short(clause: Clause) -> bool:
    last = clause.words[-1].low
    breaks_off = _BREAKS_OFF.search(clause.words[-3:]) and not lexicon.verb_forms(last) & {"VBD", "VBN"}
    return bool(breaks_off and last != "while") or bool(_ONLY_A_LEAD_IN.match(clause.words[clause.subject :]))
