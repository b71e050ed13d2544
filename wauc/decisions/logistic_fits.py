"""The two small regressions behind a calibration: logistic for two classes, and softmax for more."""

import numpy as np
from scipy.special import expit, logit

_MOST_NEWTON_STEPS = 100
# Newton's method has converged once no parameter moves by more than this.
_SMALLEST_STEP = 1e-7
# Added to the Hessian's diagonal, so that it can always be inverted.
_RIDGE = 1e-12


def fit_logistic(feature: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """The slope and the offset of a logistic regression on one feature, by Newton's method.

    This runs for every epoch and fold, so a general solver is too slow.
    """
    design = np.stack([feature, np.ones_like(feature)])
    weighted_design = design if weights is None else design * weights

    def loss_at(parameters: np.ndarray) -> float:
        margins = parameters @ design
        return float(np.average(np.logaddexp(0, margins) - targets * margins, weights=weights))

    parameters = np.array([0.0, logit(targets.mean())])
    loss = loss_at(parameters)
    for _ in range(_MOST_NEWTON_STEPS):
        chances = expit(parameters @ design)
        gradient = weighted_design @ (chances - targets)
        hessian = (weighted_design * (chances * (1 - chances))) @ design.T + _RIDGE * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        # A step that would raise the loss is halved.
        while np.abs(step).max() > _SMALLEST_STEP:
            next_loss = loss_at(parameters - step)
            if not next_loss > loss:
                loss = next_loss
                break
            step /= 2
        parameters -= step
        if np.abs(step).max() <= _SMALLEST_STEP:
            break
    slope, offset = parameters
    return float(slope), float(offset)


def fit_softmax(log_scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, list[float]]:
    """The slope, and each class's offset, of a softmax regression on log scores as (rows, classes).

    One more row, of no known class, keeps the fit finite, as Platt's targets do for two classes.
    """
    from scipy.optimize import minimize

    rows, classes = log_scores.shape
    log_scores = log_scores - log_scores.mean(axis=1, keepdims=True)
    centres = log_scores.mean(axis=0)
    scale = float((log_scores - centres).std()) or 1.0
    features = (log_scores - centres) / scale
    row_shares = weights / weights.sum()
    targets = np.full((rows, classes), 1 / (classes * (rows + 1)))
    targets[np.arange(rows), labels] += rows / (rows + 1)
    frequencies = row_shares @ targets
    # In these units each offset's curvature is about 1, however rare its class.
    units = 1 / np.sqrt(frequencies)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope = parameters[0]
        offsets = parameters[1:] * units
        margins = slope * features + offsets
        margins -= margins.max(axis=1, keepdims=True)
        exponentials = np.exp(margins)
        totals = exponentials.sum(axis=1)
        errors = (exponentials / totals[:, None] - targets) * row_shares[:, None]
        loss = row_shares @ (np.log(totals) - (targets * margins).sum(axis=1))
        return loss, np.append((errors * features).sum(), errors.sum(axis=0) * units)

    start = np.append(1.0, np.log(frequencies) / units)
    bounds = [(0, None)] + [(None, None)] * classes
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-10}).x
    slope = float(best[0] / scale)
    offsets = best[1:] * units - slope * centres
    return slope, offsets.tolist()
