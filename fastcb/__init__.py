"""Fast contextual bandits: see a context, pick an action, learn from its reward alone."""

from fastcb._native import instruction_set  # first: it explains a missing compiled core

# isort: split
from fastcb import active, baselines, models, plot, policies, problems
from fastcb._evaluation.cross import cross_evaluate
from fastcb._evaluation.estimate import Estimate
from fastcb._evaluation.evaluate import evaluate
from fastcb._evaluation.learn import learn_policy
from fastcb._evaluation.page_report import PageReport
from fastcb._evaluation.replay import Replay, replay
from fastcb._evaluation.report import Report
from fastcb._evaluation.review import report
from fastcb._evaluation.split import split_log
from fastcb._experiments.compare import compare
from fastcb._experiments.comparison import Comparison
from fastcb._experiments.continuous import ContinuousRun
from fastcb._experiments.simulate import Run, simulate
from fastcb._input.log import Log
from fastcb._learners.continuous import Continuous
from fastcb._learners.epoch_greedy import EpochGreedy
from fastcb._learners.epsilon_greedy import EpsilonGreedy
from fastcb._learners.exp4 import Exp4
from fastcb._learners.explain import Explanation
from fastcb._learners.explore_first import ExploreFirst
from fastcb._learners.iltcb import ILTCB
from fastcb._learners.inverse_gap import FastCB, SquareCB
from fastcb._learners.learner import Learner
from fastcb._learners.myga import MYGA
from fastcb._learners.online_cover import OnlineCover
from fastcb._learners.perturbed import BISTRO, CtxFTPL
from fastcb._learners.ranker import Ranker
from fastcb._learners.rule import Rule
from fastcb._learners.uncertainty import LinTS, LinUCB
from fastcb._merging.merge import merge
from fastcb._native import get_include
from fastcb._persistence.files import load

__version__ = "0.1.0"

__all__ = [
    "BISTRO",
    "ILTCB",
    "MYGA",
    "Comparison",
    "Continuous",
    "ContinuousRun",
    "CtxFTPL",
    "EpochGreedy",
    "EpsilonGreedy",
    "Estimate",
    "Exp4",
    "Explanation",
    "ExploreFirst",
    "FastCB",
    "Learner",
    "LinTS",
    "LinUCB",
    "Log",
    "OnlineCover",
    "PageReport",
    "Ranker",
    "Replay",
    "Report",
    "Rule",
    "Run",
    "SquareCB",
    "active",
    "baselines",
    "compare",
    "cross_evaluate",
    "evaluate",
    "get_include",
    "instruction_set",
    "learn_policy",
    "load",
    "merge",
    "models",
    "plot",
    "policies",
    "problems",
    "replay",
    "report",
    "simulate",
    "split_log",
]
