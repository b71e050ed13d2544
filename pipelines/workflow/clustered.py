"""`prepare` and `predict` as users meet them: on a cluster, if they have named one and the work is heavy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wauc.common.mapping import Mapper

if TYPE_CHECKING:
    from wauc.data.dataset import Dataset
    from wauc.deploy.model import Model

    from ..study.study import Study


def prepare(study: "Study", name: str) -> "Dataset":
    from ..data import stage

    if name not in study.datasets or not study.backbone(name):
        return stage.prepare(study, name)
    from wauc.models.frozen import using_gpu

    from ..cluster.mapping import cluster_mapper

    sweep = study.params.sweep
    with using_gpu(sweep.gpus_per_trial != 0), cluster_mapper(sweep, [], on_gpus=True) as mapper:
        return stage.prepare(study, name, mapper)


@contextmanager
def scoring_mapper(address: str | None, model: "Model") -> Iterator[Mapper]:
    if not address:
        yield map
        return
    from wauc.common.sources import user_sources
    from wauc.settings.schema import SweepSection

    from ..cluster.mapping import cluster_mapper

    settings = SweepSection.parse({"address": address})
    with cluster_mapper(settings, user_sources(model.import_paths), on_gpus=model.backbone is not None) as mapper:
        yield mapper
