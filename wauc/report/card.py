"""The one-page card that travels with an exported model."""

import math
from dataclasses import replace

from ..common.escaping import markdown
from ..common.messages import first_few
from ..comparison.comparison import Comparison, monotone_note
from ..comparison.result import Result
from ..data.columns import Category
from ..data.columns.tokens import Tokens
from ..deploy.export import winning_model
from ..deploy.model import Model
from ..version import __version__
from .purpose import Purpose
from .tables.formats import as_markdown
from .tables.grids import detail_grid
from .tables.segments import segment_figures, segments_table
from .words.advice import instead_of_model
from .words.headline import headline
from .words.warnings import report_warnings

# A longer list of columns is cut short, so that the card stays on one page.
_MOST_COLUMNS_NAMED = 40
# The dataset's notes that the card repeats, by how they begin: what the label means, and what was left out.
_NOTES_REPEATED = ("Positive", "Classes", "Not used")


def deployed_model(comparison: Comparison) -> Model | None:
    """The winner of a measured comparison, as a model with its card. None if no trial was good."""
    model = winning_model(comparison)
    winner = comparison.winner
    if model is None or winner is None:
        return None
    advised_instead = instead_of_model(comparison, winner) or ""
    return replace(model, card=_card(comparison, winner, model), advised_instead=advised_instead)


def _card(comparison: Comparison, winner: Result, model: Model) -> str:
    """The card in Markdown."""
    costs = comparison.costs
    parts = [
        f"# Model card: {markdown(model.trained_on)}\n",
        _section("Model", _about_model(comparison, model)),
        _section("Data", _about_data(comparison)),
        _section("Costs", [f"{costs.spec}: {costs.describe()}"]),
        _section("Test figures", _test_figures(comparison, winner)),
    ]
    if segments := segment_figures(comparison):
        parts.append(as_markdown(detail_grid(segments_table("Segments", segments, costs.in_money))))
    if contents := _what_it_holds(model):
        parts.append(_section("What it holds of the data", contents))
    parts.append(_section("Limits", _limits(comparison)))
    versions = [f"wauc=={__version__}, {', '.join(model.requirements)}", f"Data: {comparison.data.fingerprint}"]
    parts.append(_section("Versions", versions))
    return "\n".join(parts)


def _section(title: str, lines: list[str]) -> str:
    bullets = "".join(f"- {markdown(line)}\n" for line in lines)
    return f"## {title}\n\n{bullets}"


def _about_model(comparison: Comparison, model: Model) -> list[str]:
    study = comparison.params.study
    criterion = comparison.select_by.phrase or comparison.select_by.heading
    lines = [
        f"{model.method}, {_made_of(comparison, model)}.",
        f"It was chosen among {len(comparison.results)} candidates, by {criterion} on validation rows.",
    ]
    if any(member.refitted for member in model.members):
        lines.append("It was trained again on more rows after the test figures were fixed.")
    else:
        lines.append("It is the very model that was tested.")
    if directions := monotone_note(comparison.params, comparison.data, study.methods):
        lines.append(directions)
    return lines


def _made_of(comparison: Comparison, model: Model) -> str:
    """A lone model's settings, or an ensemble's members with their weights."""
    if len(model.members) == 1:
        return f"with {model.members[0].settings or 'no settings'}"
    members = []
    for member in model.members:
        name = comparison.searched_by.get(member.trial, member.method)
        members.append(f"{name} ({member.weight:.0%})")
    return f"of {', '.join(members)}"


def _about_data(comparison: Comparison) -> list[str]:
    data = comparison.data
    lines = [f"{data.describe(comparison.dataset)}."]
    lines += [note for note in data.notes if note.startswith(_NOTES_REPEATED)]
    if data.schema:
        names = [data.schema.headers.get(column.name, column.name) for column in data.schema.columns]
        features = ", ".join(names[:_MOST_COLUMNS_NAMED])
        if len(names) > _MOST_COLUMNS_NAMED:
            features += f", and {len(names) - _MOST_COLUMNS_NAMED:,} more"
        lines.append(f"Features: {features}.")
    return lines


def _test_figures(comparison: Comparison, winner: Result) -> list[str]:
    row = winner.row
    lines = [
        f"As predict decides: {headline(comparison, Purpose.DECISION)}",
        f"AUC {row['auc']:.3f}, WAUC {row['wauc']:.3f}, cost {row['cost']:.4g}.",
    ]
    # Not the report's other columns, as adding one must not make the model a new version.
    if comparison.select_by.function:
        lines.append(f"{comparison.select_by.heading} {row[comparison.select_by.name]:.4g}.")
    if math.isfinite(row["precision"]):
        quality = f"precision {row['precision']:.0%} and recall {row['recall']:.0%}"
        lines.append(f"It flags {row['flagged']:.1%} of the rows, with {quality}.")
    return lines


def _what_it_holds(model: Model) -> list[str]:
    """What someone who gets the model's folder can learn of the training rows. Empty for a model of images."""
    schema = model.schema
    if not schema:
        return []

    def listed(names: list[str]) -> str:
        headers = [schema.headers.get(name, name) for name in dict.fromkeys(names)]
        return first_few(headers, _MOST_COLUMNS_NAMED)

    categories = [column for column in schema.columns if isinstance(column, Category)]
    history = schema.history
    lines = ["Quantiles and cut points of the numbers, and short hashes of each row that it learnt from."]

    if model.learnt and model.learnt.ids is not None:
        id_column = listed([model.roles.id or model.roles.likely_id])
        lines.append(f"A hash of each row's {id_column}, by which a guessed id can be confirmed.")

    in_plain_text = [column.name for column in categories if not column.key]
    in_plain_text += [segment["name"] for segment in model.roles.segments if segment["values"]]
    if in_plain_text:
        lines.append(f"Values in plain text, of {listed(in_plain_text)}.")

    digested = list(history.windows) if history else []
    digested += [column.name for column in categories if column.key]
    if digested:
        lines.append(
            f"Keyed digests in place of the values of {listed(digested)}. "
            "The key is in the model, so a value that can be guessed is not hidden: anyone can confirm a guess."
        )

    texts = [column.name for column in schema.columns if isinstance(column, Tokens)]
    if texts:
        lines.append(f"Hashes of the words or items that recur in {listed(texts)}, which can be guessed.")

    if history:
        labels = " and their known labels" if history.uses_labels else ""
        lines.append(f"The times and amounts of the last {len(history.log.ticks):,} rows{labels}.")
    return lines


def _limits(comparison: Comparison) -> list[str]:
    roles = comparison.data.roles
    is_random = roles.test not in ("time", "file")
    how_drawn = ", which were drawn at random and not from a later time" if is_random else ""
    lines = [f"The figures hold for rows like the test rows{how_drawn}. Check them on new rows with wauc monitor."]
    if roles.segments:
        lines.append("Differences between segments are measured, not judged.")
    return lines + report_warnings([comparison])
