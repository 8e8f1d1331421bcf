"""Everyday English words that can stand for each other with nothing lost."""

from collections.abc import Set

from factmill.agents.claims.words import root

_SETS = """
buy bought purchase, start begin began begun, finish complete, fix repair mend, like enjoy, love adore,
hate detest loathe, need require, get got receive, choose chose pick select, help assist, try attempt, talk speak spoke,
reply answer respond, hurt injure, shut close, quit resign, own possess, build built construct, show display,
allow permit, teach taught, write wrote, run ran, found establish,
afraid scared frightened fear, big large, small little, fast quick, ill sick, happy glad, thankful grateful,
cheap inexpensive, rich wealthy, hard difficult, smart clever intelligent, kid child children, mum mom mother,
dad father, grandma grandmother, grandpa grandfather, movie film, photo photograph, flat apartment, shop store,
bike bicycle, car automobile, lawyer attorney, doctor physician, holiday vacation, sofa couch, gift present,
colleague coworker, company firm, phone telephone, tv television, math mathematics, favourite favorite, colour color,
neighbour neighbor, theatre theater, centre center, autumn fall
"""
_LEADERS = {root(word): group.split()[0] for group in _SETS.split(",") for word in group.split()}


def are_synonyms(ours: Set[str], theirs: Set[str]) -> bool:
    """Whether each root in one set has a synonym in the other. True for two empty sets."""
    return set(map(_leader, ours)) == set(map(_leader, theirs))


def _leader(word: str) -> str:
    """Someone who "teaches" is a "teacher"."""
    verb = root(word.removesuffix("er"))
    return _LEADERS.get(word) or _LEADERS.get(verb, verb)
