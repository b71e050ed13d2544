"""The comparison that a study's sweep left behind."""

from wauc.comparison.comparison import Comparison
from wauc.comparison.manifest import Manifest

from ..config.study import Study
from ..data.stage import open_prepared
from .sharing import restore_shared
from .store import FileStore


def read_comparison(study: Study) -> Comparison:
    manifest, store = Manifest.read(study.manifest), FileStore(study.storage)
    restore_shared(study, store)
    return Comparison(study.params, open_prepared(study), manifest, store)
