"""The one-page card that travels with an exported model."""

import math
from dataclasses import replace

from .. import __version__
from ..common.escaping import markdown
from ..common.messages import first_few
from ..comparison.comparison import Comparison, monotone_note
from ..data.columns import Category, Text
from ..deploy.export import winning_model
from ..deploy.model import Model
from .page import report_warnings
from .purpose import Purpose
from .tables.formats import as_markdown
from .tables.grids import detail_grid
from .tables.segments import in_words, segment_figures
from .words.advice import instead_of_model
from .words.verdict import headline

_COLUMNS_NAMED = 40


def deployed_model(comparison: Comparison) -> Model | None:
    """The winner of a measured comparison, with its card. None if no trial was good."""
    model = winning_model(comparison)
    if model is None or comparison.winner is None:
        return None
    advised = instead_of_model(comparison, comparison.winner) or ""
    return replace(model, card=_card(comparison, model), advised_instead=advised)


def _card(comparison: Comparison, model: Model) -> str:
    sections = {
        "Model": _model(comparison, model),
        "Data": _data(comparison),
        "Costs": [f"{comparison.costs.spec}: {comparison.costs.describe()}"],
        "Test figures": _figures(comparison),
        "What it holds of the data": _contents(model),
        "Limits": _limits(comparison),
        "Versions": [f"wauc=={__version__}, {', '.join(model.requirements)}", f"Data: {comparison.data.fingerprint}"],
    }
    parts = [f"# Model card: {markdown(model.trained_on)}\n"]
    for title, lines in sections.items():
        if not any(lines):
            continue
        parts.append(f"## {title}\n\n" + "".join(f"- {markdown(line)}\n" for line in lines if line))
        if title == "Test figures" and (rows := segment_figures(comparison)):
            frame = in_words("Segments", rows, ("column", "group", "rows"), comparison.costs.in_money)
            parts.append(as_markdown(detail_grid(frame)))
    return "\n".join(parts)


def _model(comparison: Comparison, model: Model) -> list[str]:
    members = ", ".join(f"{comparison.searched_by.get(it.trial, it.method)} ({it.weight:.0%})" for it in model.members)
    select_by = comparison.params.study.select_by
    made = f"of {members}" if len(model.members) > 1 else f"with {model.members[0].settings or 'no settings'}"
    tested = "It is the very model that was tested."
    if any(member.refitted for member in model.members):
        tested = "It was trained again on more rows after the test figures were fixed."
    return [
        f"{model.method}, {made}.",
        f"It was chosen among {len(comparison.results)} candidates, by {select_by} on validation rows.",
        tested,
        monotone_note(comparison.params, comparison.data, comparison.params.study.methods),
    ]


def _data(comparison: Comparison) -> list[str]:
    data = comparison.data
    lines = [
        f"{data.describe(comparison.dataset)}.",
        *(it for it in data.notes if it.startswith(("Positive", "Classes", "Not used"))),
    ]
    if data.schema:
        names = [data.schema.headers.get(column.name, column.name) for column in data.schema.columns]
        more = f", and {len(names) - _COLUMNS_NAMED:,} more" if len(names) > _COLUMNS_NAMED else ""
        lines.append(f"Features: {', '.join(names[:_COLUMNS_NAMED])}{more}.")
    return lines


def _contents(model: Model) -> list[str]:
    """What someone who gets the model's folder can learn of the training rows."""
    if not (schema := model.schema):
        return []
    categories = [column for column in schema.columns if isinstance(column, Category)]
    digested = list(schema.history.windows if schema.history else ())
    digested += [column.name for column in categories if column.key]
    named = [column.name for column in categories if not column.key]
    named += [segment["name"] for segment in model.roles.segments if segment["values"]]
    texts = [column.name for column in schema.columns if isinstance(column, Text)]

    def listed(names: list[str]) -> str:
        return first_few([schema.headers.get(name, name) for name in dict.fromkeys(names)], _COLUMNS_NAMED)

    lines = ["Quantiles and cut points of the numbers, and short hashes of each row that it learnt from."]
    if model.learnt and model.learnt.ids is not None:
        id_column = listed([model.roles.id or model.roles.likely_id])
        lines.append(f"A hash of each row's {id_column}, by which a guessed id can be confirmed.")
    if named:
        lines.append(f"Values in plain text, of {listed(named)}.")
    if digested:
        guessing = "The key is in the model, so a value that can be guessed is not hidden: anyone can confirm a guess"
        lines.append(f"Keyed digests in place of the values of {listed(digested)}. {guessing}.")
    if texts:
        lines.append(f"Hashes of the words that recur in {listed(texts)}, which can be guessed.")
    if schema.history:
        labels = " and their known labels" if schema.history.uses_labels else ""
        lines.append(f"The times and amounts of the last {len(schema.history.log.ticks):,} rows{labels}.")
    return lines


def _figures(comparison: Comparison) -> list[str]:
    assert comparison.winner is not None
    row = comparison.winner.row
    lines = [f"As predict decides: {headline(comparison, Purpose.DECISION)}"]
    lines += [f"AUC {row['auc']:.3f}, WAUC {row['wauc']:.3f}, cost {row['cost']:.4g}."]
    if math.isfinite(row["precision"]):
        quality = f"precision {row['precision']:.0%} and recall {row['recall']:.0%}"
        lines.append(f"It flags {row['flagged']:.1%} of the rows, with {quality}.")
    return lines


def _limits(comparison: Comparison) -> list[str]:
    is_random = comparison.data.roles.test not in ("time", "file")
    later = ", which were drawn at random and not from a later time" if is_random else ""
    return [
        f"The figures hold for rows like the test rows{later}. Check them on new rows with wauc monitor.",
        "Differences between segments are measured, not judged." if comparison.data.roles.segments else "",
        *report_warnings([comparison]),
    ]
