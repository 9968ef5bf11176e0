from partita.algorithms.esom.estimator import EvolutionarySOM

__all__ = ["EvolutionarySOM"]
