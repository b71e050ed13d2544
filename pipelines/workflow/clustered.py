"""Spreads the heavy work of `prepare` and `predict` over a cluster, if the user has named one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wauc.common.mapping import Mapper

if TYPE_CHECKING:
    from wauc.data.dataset import Dataset
    from wauc.deploy.model import Model

    from ..study.study import Study


def prepare(study: "Study", name: str) -> "Dataset":
    """Prepares a dataset. Only a backbone's features are worth computing on a cluster."""
    from ..data import stage

    if not study.backbone(name):
        return stage.prepare(study, name)
    from wauc.models.frozen import using_gpu

    from ..cluster.mapping import cluster_mapper

    sweep = study.params.sweep
    with using_gpu(sweep.gpus_per_trial != 0), cluster_mapper(sweep, [], on_gpus=True) as mapper:
        return stage.prepare(study, name, mapper)


@contextmanager
def scoring_mapper(address: str | None, model: "Model", gpu: bool = True) -> Iterator[Mapper]:
    """A `map` that scores on the cluster at `address`, or on this machine if there is no address.

    `gpu` says whether a model's backbone may use the cluster's cards.
    """
    if not address:
        from ..export.threads import local_mapper

        with local_mapper(model) as mapper:
            yield mapper
        return
    from wauc.common.sources import user_sources
    from wauc.settings.schema import SweepSection

    from ..cluster.mapping import cluster_mapper

    settings = SweepSection.parse({"address": address})
    sources = user_sources(model.import_paths)
    with cluster_mapper(settings, sources, on_gpus=gpu and model.backbone is not None) as mapper:
        yield mapper
