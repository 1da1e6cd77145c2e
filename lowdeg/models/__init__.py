"""Testing problems. The command line accepts every model in `__all__`."""

from lowdeg.models.base import Model
from lowdeg.models.graphs import PlantedClique, PlantedDenseSubgraph
from lowdeg.models.planted_direction import PlantedDirection
from lowdeg.models.single_index import SingleIndex
from lowdeg.models.spiked_wigner import SpikedWigner
from lowdeg.models.spiked_wishart import SpikedWishart
from lowdeg.models.tensor_pca import TensorPCA

__all__ = [
    "Model",
    "PlantedClique",
    "PlantedDenseSubgraph",
    "PlantedDirection",
    "SingleIndex",
    "SpikedWigner",
    "SpikedWishart",
    "TensorPCA",
]
