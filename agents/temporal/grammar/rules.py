"""Where the rules are registered."""

from factmill.agents.temporal.chart import Grammar

GRAMMAR = Grammar()
rule = GRAMMAR.rule

# The cost of a reading that holds for a phrase known to be a time, but not for words met in running text.
LOOSE = 20
