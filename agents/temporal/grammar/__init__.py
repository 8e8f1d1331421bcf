"""The grammar of time phrases, shared by all languages.

Symbols come from the files in languages/ and from tokens.py. The rules add:

    COUNT   a whole number                 LENGTH  an amount of time: "three weeks"
    CLOCK   a time of day                  PART    something that recurs: "May", "Friday at 8"
    SPAN    a place in the calendar        WHEN    a SPAN, or the occurrence of a PART that is meant
    RANGE   two ends                       PHRASE  a whole time phrase
"""

from factmill.agents.temporal.grammar import counted, named, numbers, ranges, repeating
from factmill.agents.temporal.grammar.rules import GRAMMAR, LOOSE

__all__ = ["GRAMMAR", "LOOSE", "counted", "named", "numbers", "ranges", "repeating"]
