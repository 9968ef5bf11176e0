"""A table and an algorithm become a result, and a result a model file."""

from partita.pipeline.combination import combine_columns
from partita.pipeline.comparison import Comparison, compare
from partita.pipeline.explanation import explain
from partita.pipeline.fitting import cluster
from partita.pipeline.model import Model, Prediction, load
from partita.pipeline.result import Result
