"""Writes a study's `model` folder."""

from pathlib import Path

from wauc.common.escaping import slug
from wauc.common.files import replacing_folder, to_json
from wauc.comparison.comparison import Comparison
from wauc.model.export import winning_model
from wauc.model.loading import INDEX
from wauc.model.model import FORMAT


def export_winners(comparison: Comparison, folder: Path) -> None:
    with replacing_folder(folder) as models:
        names = []
        for table in comparison.tables:
            if model := winning_model(comparison, table):
                names.append(f"{model.dataset}/{slug(model.costs)}")
                model.save(models / names[-1])
        (models / INDEX).write_text(to_json(FORMAT, {"models": names}))
