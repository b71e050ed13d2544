"""The answer in words: which sentences make up a verdict, and in what order.

The sentences themselves are in `headline`, `rivals`, `conditions` and `procedure`.
"""

from ...comparison.comparison import Comparison
from ...comparison.result import Result
from ..purpose import Purpose
from . import conditions, procedure, rivals
from .advice import beats_rival, has_champion, instead_of_model
from .headline import headline, headline_sentences, leading_figure


def verdict(comparison: Comparison, purpose: Purpose) -> str:
    """The whole verdict: the headline, and then its grounds."""
    return f"{headline(comparison, purpose)} {grounds(comparison, purpose)}".strip()


def grounds(comparison: Comparison, purpose: Purpose) -> str:
    """The sentences that follow the headline. Empty if there is no winner."""
    winner = comparison.winner
    if winner is None:
        return ""
    sentences = list(rivals.against_present_practice(comparison, winner))
    sentences += conditions.actions_and_capacity(comparison, winner)
    if purpose is Purpose.DECISION:
        sentences += conditions.known_cost(comparison, winner)
    sentences += conditions.largest_rows(winner)
    sentences += conditions.exploring(comparison)
    sentences += _figure_beside_advice(comparison, winner, purpose)
    sentences += rivals.against_reference(comparison, winner)
    sentences += rivals.against_other_methods(comparison, winner)
    sentences += procedure.directions(comparison)
    sentences += rivals.against_scorecards(comparison, winner)
    sentences += procedure.choice_and_intervals(comparison, winner)
    sentences += procedure.refit(comparison, winner)
    sentences += procedure.race(comparison)
    sentences += procedure.sampling(comparison)
    sentences += procedure.time_budget(comparison)
    if comparison.note:
        sentences.append(comparison.note)
    return " ".join(sentences)


def leading_sentences(comparison: Comparison, purpose: Purpose) -> list[str]:
    """The sentences for a short verdict: the headline, and then how the winner stands against each rival."""
    sentences = headline_sentences(comparison, purpose)
    winner = comparison.winner
    if winner:
        sentences += rivals.against_present_practice(comparison, winner)
        sentences += _figure_beside_advice(comparison, winner, purpose)
        sentences += rivals.against_reference(comparison, winner)
        sentences += rivals.against_other_methods(comparison, winner)
    return sentences


def cautions(comparison: Comparison, purpose: Purpose) -> list[str]:
    """The sentences that a short verdict must not leave unsaid, as they make its result unsafe."""
    winner = comparison.winner
    if winner is None:
        return []
    sentences = list(conditions.largest_rows(winner))
    has_present_practice = comparison.baselines or has_champion(winner)
    if has_present_practice and not beats_rival(comparison, winner):
        sentences += rivals.against_present_practice(comparison, winner)
    if conditions.has_few_explored_rows(comparison):
        sentences += conditions.exploring(comparison)
    if not comparison.refits(winner):
        sentences += procedure.refit(comparison, winner)
    if not _is_users_data(comparison):
        return sentences

    if comparison.reference and winner.intervals["vs_ce"].low > 0:
        sentences += rivals.against_reference(comparison, winner)
    if purpose is Purpose.METHODS and comparison.constant_loss > 0:
        # Such a study's verdict gives no advice, though its model is exported too.
        if instead := instead_of_model(comparison, winner):
            sentences.append(f"As `wauc predict` would decide, the model is not shown to help, so {instead}.")
    return sentences


def _figure_beside_advice(comparison: Comparison, winner: Result, purpose: Purpose) -> list[str]:
    """The winner's figure by a criterion such as AUC, where the headline is advice and so lacks it."""
    figure = leading_figure(comparison, winner)
    if figure and purpose is Purpose.DECISION:
        return [f"The model has {figure}."]
    return []


def _is_users_data(comparison: Comparison) -> bool:
    """Whether the dataset is a file of the user's, and not one of the named ones."""
    settings = comparison.params.datasets.get(comparison.dataset) or {}
    return "path" in settings
