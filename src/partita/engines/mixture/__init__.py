"""A probability model of a mixed table, and the search for the groups that a table has."""

from partita.engines.mixture.groups import Groups, Sample
from partita.engines.mixture.model import MixtureModel
