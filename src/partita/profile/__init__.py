"""How each column differs between the clusters, as numbers for the views to word."""

from partita.profile.columns import AnyProfile, CategoryProfile, NumberProfile, Profile
from partita.profile.entries import entries
from partita.profile.traits import Trait, traits
