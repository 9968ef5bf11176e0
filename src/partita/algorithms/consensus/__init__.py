from partita.algorithms.consensus.combiner import Combiner, combine
from partita.algorithms.consensus.estimator import Consensus
