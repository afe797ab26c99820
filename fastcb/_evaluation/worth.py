"""Evaluation with values and costs: the same estimate, of each row's worth."""

from typing import Any

import numpy as np

from fastcb._arguments import coerce
from fastcb._evaluation.piece import Reader
from fastcb._evaluation.targets import action_names, read_policy
from fastcb._input.contexts import Rows
from fastcb._input.log import Source
from fastcb._input.rounds import Rounds
from fastcb._input.terms import PerAction, read_terms
from fastcb._learners.learner import Learner


def in_worth(
    target: Any,
    baseline: Any,
    source: Source,
    reward_range: tuple[float, float] | None,
    values: PerAction,
    costs: PerAction,
) -> dict[str, Any]:
    """Return the arguments of `evaluate` that change: plain probabilities, and each row's worth."""
    columns = source.columns
    if (
        source.log is not None
        or np.ndim(columns.actions) != 1
        or columns.action_features is not None
    ):
        raise ValueError(
            "values or costs was given, which evaluate takes only for a log of arrays, with one "
            "action a row and no action_features; pass target.probabilities(...) as the target, "
            "and each row's worth as its reward"
        )
    learners = [each for each in (target, baseline) if isinstance(each, Learner)]
    default = learners[0].reward_range if learners else (0.0, 1.0)
    bounds = coerce("reward_range", reward_range or default, tuple[float, float])
    names = action_names(target, baseline, columns)
    count = read_policy("target", target, columns, names).n_actions
    log = Reader(count, bounds, source.min_prob, columns.probs is not None, names).read(columns)
    rounds = Rounds(Rows(np.empty((len(log), 0)), False), log.n_actions, actions=names)
    terms = read_terms(rounds, values, costs)

    def probabilities(name: str, policy: Any) -> Any:
        if not isinstance(policy, Learner):
            return policy
        if log.was_seen_by(policy):
            raise ValueError(
                f"{name} was trained on rows of this log, which would flatter it; pass other rows "
                "(split_log cuts a log in two)"
            )
        heeds = terms._asdict() if policy.needs in ("model", "uncertainty") else {}
        return log.ask(policy, "probabilities", **heeds)

    sought = terms.sought_by(target)
    own = sought.at(np.arange(len(log)), log.actions.astype(np.intp))
    return {
        "target": probabilities("target", target),
        "baseline": probabilities("baseline", baseline),
        "actions": log.actions,
        "rewards": own.worth(log.own_rewards),
        "available": log.available,
        "reward_range": sought.bounds(bounds),
    }
