"""The estimators that use a reward model, as a score for each row. The estimate is their mean."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastcb._evaluation.calibration import Calibration
from fastcb._evaluation.log import Log
from fastcb._evaluation.reward_models import GivenPredictions, RewardModel

Floats = NDArray[np.float64]
# From a block's rows, each action's stake, and the logged action's weight. Called in order.
Score = Callable[[slice, Floats, Floats], Floats]


def direct_scores(model: RewardModel, log: Log) -> Score:
    def score(rows: slice, stakes: Floats, weights: Floats) -> Floats:
        return np.asarray(np.einsum("nk,nk->n", stakes, model.predict(rows, known=len(log))))

    return score


def robust_scores(model: RewardModel, log: Log) -> Score:
    """Each prediction rests on earlier rows alone, so the scores are unbiased on adaptive logs."""
    calibration = Calibration()

    def score(rows: slice, stakes: Floats, weights: Floats) -> Floats:
        rewards = log.unit_rewards(rows)
        predicted = raw = model.predict(rows, known=rows.start)
        if not isinstance(model, GivenPredictions):
            predicted = calibration.apply(raw)
            calibration.learn(log.at_actions(raw, rows), rewards, weights)
        corrections = weights * (rewards - log.at_actions(predicted, rows))
        return np.asarray(np.einsum("nk,nk->n", stakes, predicted) + corrections)

    return score
