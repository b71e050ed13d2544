"""Writes a study's `model` folder."""

from pathlib import Path

from wauc.common.escaping import slug
from wauc.common.files import replacing_folder, to_json
from wauc.comparison.comparison import Comparison
from wauc.model.export import winning_model
from wauc.model.loading import INDEX
from wauc.model.model import FORMAT
from wauc.report.results import ScoredTable


def export_winners(comparison: Comparison, tables: list[ScoredTable], folder: Path) -> None:
    with replacing_folder(folder) as models:
        names = []
        for table in tables:
            if model := winning_model(comparison, table, table.promise):
                names.append(f"{model.dataset}/{slug(model.costs)}")
                model.save(models / names[-1])
        (models / INDEX).write_text(to_json(FORMAT, {"models": names}))
