"""Selectors, complexes and rules; the LEF that ranks them; rules that describe any labelling."""

from partita.concepts.candidates import Candidates
from partita.concepts.describing import Description, contrast, describe
from partita.concepts.lef import LEF
from partita.concepts.rules import Rule, RuleSet
from partita.concepts.selectors import Interval, Selector, Values
