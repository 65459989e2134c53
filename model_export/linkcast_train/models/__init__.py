"""The models by name. Each turns (head, relation) into a vector q; a tail t scores q·t."""

from linkcast_train.models.base import Model
from linkcast_train.models.complex import ComplEx
from linkcast_train.models.convr import ConvR
from linkcast_train.models.mdce import MDCE
from linkcast_train.models.sparsemult import RESCAL, DistMult, SparseMult

__all__ = ["MODELS", "Model"]

MODELS: dict[str, type[Model]] = {
    "sparsemult": SparseMult,
    "mdce": MDCE,
    "complex": ComplEx,
    "distmult": DistMult,
    "rescal": RESCAL,
    "convr": ConvR,
}
