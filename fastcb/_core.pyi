from __future__ import annotations

import collections.abc
import typing

import numpy
import numpy.typing
import typing_extensions

__all__: list[str] = [
    "BANDIT_SCORES",
    "BISTRO",
    "ILTCB",
    "IWAL",
    "LARGEST_MOVE",
    "MAX_ACTIONS",
    "MAX_CANDIDATES",
    "MAX_CENTRED",
    "MAX_CODES",
    "MAX_COST",
    "MAX_COVARYING",
    "MAX_FEATURE",
    "MAX_FEATURES",
    "MAX_STATE_BYTES",
    "MYGA",
    "RANKER_SCORES",
    "RARE_PRIOR_PER_SHARE",
    "UNKNOWN_DENSITY",
    "ABTest",
    "ActiveCover",
    "ActiveLearner",
    "Advice",
    "Averages",
    "Columns",
    "Contexts",
    "ContinuousLearner",
    "CtxFTPL",
    "EpochGreedy",
    "EpsilonGreedy",
    "Exp4",
    "ExploreFirst",
    "FiniteClass",
    "GapScale",
    "HalfLife",
    "InverseGapWeighting",
    "KernelModel",
    "Learner",
    "LentArray",
    "LinTS",
    "LinUCB",
    "LinearPolicies",
    "LinearSet",
    "Link",
    "Model",
    "ModelLearner",
    "OnlineCover",
    "OracleLearner",
    "OwnRule",
    "PolicyBandit",
    "PolicyClass",
    "Ranker",
    "RegressionPolicies",
    "Runtime",
    "Settings",
    "Shape",
    "Table",
    "Trees",
    "UncertaintySampling",
    "Uniform",
    "UserClass",
    "UserModel",
    "active_isa",
    "advised_model",
    "diagonal_model",
    "fill_blas",
    "force_isa",
    "full_model",
    "masks_of_indices",
    "raise_last_error",
]

class Shape:
    @typing.overload
    def __init__(
        self,
        n_actions: typing.SupportsInt | typing.SupportsIndex,
        n_features: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    @typing.overload
    def __init__(
        self,
        n_actions: typing.SupportsInt | typing.SupportsIndex | None,
        n_features: typing.SupportsInt | typing.SupportsIndex,
        n_action_features: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    @property
    def n_action_features(self) -> int: ...
    @property
    def n_actions(self) -> int: ...
    @property
    def n_features(self) -> int: ...

class Settings:
    def __init__(
        self,
        shape: Shape,
        seed: typing.SupportsInt | typing.SupportsIndex,
        reward_low: typing.SupportsFloat | typing.SupportsIndex,
        reward_high: typing.SupportsFloat | typing.SupportsIndex,
        budget: typing.SupportsFloat | typing.SupportsIndex | None = None,
    ) -> None: ...
    @property
    def shape(self) -> Shape: ...

class Contexts:
    @typing.overload
    def __init__(self, values: numpy.ndarray) -> None: ...
    @typing.overload
    def __init__(
        self,
        values: numpy.ndarray,
        indices: numpy.typing.NDArray[numpy.int32],
        row_starts: numpy.typing.NDArray[numpy.int64],
        columns: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...
    def with_lists(
        self, actions: numpy.typing.NDArray[numpy.int64], starts: numpy.typing.NDArray[numpy.int64]
    ) -> Contexts: ...
    def with_offer(
        self,
        n_actions: typing.SupportsInt | typing.SupportsIndex,
        offsets: numpy.typing.NDArray[numpy.int64] | None,
        mask: numpy.typing.NDArray[numpy.bool] | None,
        action_features: Contexts | None,
    ) -> Contexts: ...
    def with_terms(
        self,
        values: numpy.typing.NDArray[numpy.float64] | None,
        costs: numpy.typing.NDArray[numpy.float64] | None,
    ) -> Contexts: ...
    @property
    def rows(self) -> int: ...

class Columns:
    def __init__(self, arrays: tuple, rows: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def to_rows(self) -> numpy.typing.NDArray[numpy.float64]: ...
    def view(self) -> Contexts: ...
    @property
    def first_faulty(self) -> int: ...
    @property
    def rows(self) -> int: ...
    @property
    def width(self) -> int: ...

class LentArray:
    def piece(
        self,
        start: typing.SupportsInt | typing.SupportsIndex,
        most: typing.SupportsInt | typing.SupportsIndex,
    ) -> bytes: ...
    @property
    def dtype(self) -> numpy.dtype[typing.Any]: ...
    @property
    def size(self) -> int: ...

class Runtime:
    def add_action(self) -> int: ...
    def lend_state(self, use: collections.abc.Callable) -> None: ...
    def load_state(self, arrays: dict) -> None: ...
    def mean_cost(self) -> float: ...
    def reseed(self, seed: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def retire_action(self, action: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def retired_actions(self) -> list[int]: ...
    def rounds(self) -> int: ...
    def save_state(self) -> dict: ...

class Learner(Runtime):
    def capsule(self) -> typing_extensions.CapsuleType: ...
    def choose_batch(
        self, contexts: Contexts
    ) -> tuple[numpy.typing.NDArray[numpy.int64], numpy.typing.NDArray[numpy.float64]]: ...
    def predict(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.int64]: ...
    def probabilities(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def simulate(
        self,
        contexts: Contexts,
        table: numpy.ndarray,
        late: tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        ]
        | None,
        progress: typing.Any,
    ) -> tuple[
        numpy.typing.NDArray[numpy.int64],
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.float64],
    ]: ...
    def update_batch(
        self,
        contexts: Contexts,
        actions: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        rewards: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        probs: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        ordered: bool,
    ) -> None: ...

class ModelLearner(Learner):
    def centred_columns(self) -> list[tuple[int, float, list[float]]]: ...
    def scores(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...

class Model:
    pass

class HalfLife:
    def __init__(self, updates: typing.SupportsFloat | typing.SupportsIndex | None) -> None: ...

class Link:
    """
    Members:

      identity

      logistic
    """

    __members__: typing.ClassVar[dict[str, Link]]
    identity: typing.ClassVar[Link]
    logistic: typing.ClassVar[Link]
    @typing.overload
    def __eq__(self, other: Link) -> bool: ...
    @typing.overload
    def __eq__(self, other: typing.Any) -> bool: ...
    def __getstate__(self) -> int: ...
    def __hash__(self) -> int: ...
    def __index__(self) -> int: ...
    def __init__(self, value: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def __int__(self) -> int: ...
    @typing.overload
    def __ne__(self, other: Link) -> bool: ...
    @typing.overload
    def __ne__(self, other: typing.Any) -> bool: ...
    def __repr__(self) -> str: ...
    def __setstate__(self, state: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def __str__(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def value(self) -> int: ...

class PolicyClass:
    def best_in_hindsight(
        self, contexts: Contexts, table: numpy.ndarray
    ) -> numpy.typing.NDArray[numpy.int64]: ...

class FiniteClass(PolicyClass):
    pass

class OracleLearner(Learner):
    def oracle_calls(self) -> int: ...

class Averages(Model):
    def __init__(self, shape: Shape, cells: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class KernelModel(Model):
    def __init__(
        self,
        shape: Shape,
        n_landmarks: typing.SupportsInt | typing.SupportsIndex,
        half_life: HalfLife,
    ) -> None: ...

class Table(FiniteClass):
    def __init__(
        self, shape: Shape, table: typing.Annotated[numpy.typing.ArrayLike, numpy.uint16]
    ) -> None: ...

class LinearSet(FiniteClass):
    def __init__(
        self, shape: Shape, weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ) -> None: ...

class Advice(FiniteClass):
    def __init__(self, shape: Shape, n: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class LinearPolicies(PolicyClass):
    def __init__(
        self, shape: Shape, ridge: typing.SupportsFloat | typing.SupportsIndex, denoise: bool
    ) -> None: ...

class RegressionPolicies(PolicyClass):
    def __init__(
        self,
        shape: Shape,
        make_model: typing.Any,
        ridge: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class Trees(PolicyClass):
    def __init__(self, shape: Shape, depth: typing.SupportsInt | typing.SupportsIndex) -> None: ...

class UserClass(PolicyClass):
    def __init__(
        self,
        shape: Shape,
        make_link: typing.Any,
        log_size: typing.SupportsFloat | typing.SupportsIndex,
        takes_gaps: bool,
    ) -> None: ...

class ActiveLearner(Runtime):
    def capsule(self) -> typing_extensions.CapsuleType: ...
    def predict(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.int64]: ...
    def queries(self) -> int: ...
    def query_batch(
        self,
        contexts: Contexts,
        labels: typing.Annotated[numpy.typing.ArrayLike, numpy.bool] | None,
        progress: typing.Any,
    ) -> tuple[numpy.typing.NDArray[numpy.bool], numpy.typing.NDArray[numpy.float64]]: ...
    def query_probability(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def scores(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def update_batch(
        self,
        contexts: Contexts,
        labels: typing.Annotated[numpy.typing.ArrayLike, numpy.bool],
        probs: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        ordered: bool,
    ) -> None: ...

class ActiveCover(ActiveLearner):
    def __init__(
        self,
        model: Model,
        seed: typing.SupportsInt | typing.SupportsIndex,
        mellowness: typing.SupportsFloat | typing.SupportsIndex,
        cover_size: typing.SupportsInt | typing.SupportsIndex,
        self_label_weight: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class IWAL(ActiveLearner):
    def __init__(
        self,
        model: Model,
        seed: typing.SupportsInt | typing.SupportsIndex,
        mellowness: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def error_estimate(self) -> float: ...

class UncertaintySampling(ActiveLearner):
    def __init__(
        self,
        model: Model,
        seed: typing.SupportsInt | typing.SupportsIndex,
        mellowness: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class ContinuousLearner(Runtime):
    def __init__(
        self,
        settings: Settings,
        models: typing.Annotated[collections.abc.Sequence[Model], "FixedSize(3)"],
        low: typing.SupportsFloat | typing.SupportsIndex,
        high: typing.SupportsFloat | typing.SupportsIndex,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def capsule(self) -> typing_extensions.CapsuleType: ...
    def choose_batch(
        self, contexts: Contexts
    ) -> tuple[numpy.typing.NDArray[numpy.float64], numpy.typing.NDArray[numpy.float64]]: ...
    def density(
        self, contexts: Contexts, actions: typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def predict(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def scores(
        self, contexts: Contexts, actions: typing.Annotated[numpy.typing.ArrayLike, numpy.float64]
    ) -> numpy.typing.NDArray[numpy.float64]: ...
    def simulate(
        self,
        contexts: Contexts,
        reward: collections.abc.Callable,
        compiled: typing.SupportsInt | typing.SupportsIndex,
        late: tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        ]
        | None,
        progress: typing.Any,
    ) -> tuple[
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.float64],
    ]: ...
    def stretches(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def update_batch(
        self,
        contexts: Contexts,
        actions: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        rewards: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        densities: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        ordered: bool,
    ) -> None: ...

class GapScale:
    """
    Members:

      one

      loss

      reward

      auto
    """

    __members__: typing.ClassVar[dict[str, GapScale]]
    auto: typing.ClassVar[GapScale]
    loss: typing.ClassVar[GapScale]
    one: typing.ClassVar[GapScale]
    reward: typing.ClassVar[GapScale]
    @typing.overload
    def __eq__(self, other: GapScale) -> bool: ...
    @typing.overload
    def __eq__(self, other: typing.Any) -> bool: ...
    def __getstate__(self) -> int: ...
    def __hash__(self) -> int: ...
    def __index__(self) -> int: ...
    def __init__(self, value: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def __int__(self) -> int: ...
    @typing.overload
    def __ne__(self, other: GapScale) -> bool: ...
    @typing.overload
    def __ne__(self, other: typing.Any) -> bool: ...
    def __repr__(self) -> str: ...
    def __setstate__(self, state: typing.SupportsInt | typing.SupportsIndex) -> None: ...
    def __str__(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def value(self) -> int: ...

class InverseGapWeighting(ModelLearner):
    def __init__(
        self,
        settings: Settings,
        model: Model,
        scale: GapScale,
        gamma: typing.SupportsFloat | typing.SupportsIndex,
        gamma_exponent: typing.SupportsFloat | typing.SupportsIndex,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
        optimism: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class EpsilonGreedy(ModelLearner):
    def __init__(
        self,
        settings: Settings,
        model: Model,
        epsilon: typing.SupportsFloat | typing.SupportsIndex,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class LinUCB(ModelLearner):
    def __init__(
        self,
        settings: Settings,
        model: Model,
        alpha: typing.SupportsFloat | typing.SupportsIndex | None,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class LinTS(ModelLearner):
    def __init__(
        self,
        settings: Settings,
        model: Model,
        alpha: typing.SupportsFloat | typing.SupportsIndex | None,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class OnlineCover(ModelLearner):
    def __init__(
        self,
        settings: Settings,
        model: Model,
        cover_size: typing.SupportsInt | typing.SupportsIndex,
        psi: typing.SupportsFloat | typing.SupportsIndex,
        novelty: typing.SupportsFloat | typing.SupportsIndex,
        mu_scale: typing.SupportsFloat | typing.SupportsIndex,
        uniform: bool,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class Ranker(Runtime):
    def __init__(
        self,
        settings: Settings,
        model: Model,
        slots: typing.SupportsInt | typing.SupportsIndex,
        scale: GapScale,
        gamma: typing.SupportsFloat | typing.SupportsIndex,
        gamma_exponent: typing.SupportsFloat | typing.SupportsIndex,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
        optimism: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...
    def capsule(self) -> typing_extensions.CapsuleType: ...
    def choose_batch(
        self, contexts: Contexts
    ) -> tuple[numpy.typing.NDArray[numpy.int64], numpy.typing.NDArray[numpy.float64]]: ...
    def position_weights(self) -> list[float]: ...
    def predict(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.int64]: ...
    def probabilities(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def scores(self, contexts: Contexts) -> numpy.typing.NDArray[numpy.float64]: ...
    def simulate(
        self,
        contexts: Contexts,
        table: numpy.ndarray,
        late: tuple[
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
            typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        ]
        | None,
        progress: typing.Any,
    ) -> tuple[
        numpy.typing.NDArray[numpy.int64],
        numpy.typing.NDArray[numpy.float64],
        numpy.typing.NDArray[numpy.float64],
    ]: ...
    def update_batch(
        self,
        contexts: Contexts,
        actions: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
        rewards: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        probs: typing.Annotated[numpy.typing.ArrayLike, numpy.float64],
        weights: typing.Annotated[numpy.typing.ArrayLike, numpy.float64] | None,
        ordered: bool,
    ) -> None: ...

class Exp4(Learner):
    def __init__(
        self,
        settings: Settings,
        policies: FiniteClass,
        form: str,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        eta: typing.SupportsFloat | typing.SupportsIndex | None,
        gamma: typing.SupportsFloat | typing.SupportsIndex | None,
        delta: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class Uniform(Learner):
    def __init__(self, settings: Settings) -> None: ...

class ABTest(Learner):
    def __init__(
        self,
        settings: Settings,
        policies: FiniteClass,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        trials: typing.SupportsInt | typing.SupportsIndex | None,
        shuffle: bool,
    ) -> None: ...

class PolicyBandit(Learner):
    def __init__(
        self,
        settings: Settings,
        policies: FiniteClass,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        eta: typing.SupportsFloat | typing.SupportsIndex | None,
    ) -> None: ...

class MYGA(Learner):
    def __init__(
        self,
        settings: Settings,
        policies: FiniteClass,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        best_loss: typing.SupportsFloat | typing.SupportsIndex | None,
        full_grid: bool,
    ) -> None: ...

class ExploreFirst(OracleLearner):
    def __init__(
        self,
        settings: Settings,
        policies: PolicyClass,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        explore_rounds: typing.SupportsInt | typing.SupportsIndex | None,
        reward_model: Model | None,
    ) -> None: ...

class ILTCB(OracleLearner):
    def __init__(
        self,
        settings: Settings,
        policies: PolicyClass,
        reward_model: Model | None,
        psi: typing.SupportsFloat | typing.SupportsIndex,
        mu_scale: typing.SupportsFloat | typing.SupportsIndex | None,
        delta: typing.SupportsFloat | typing.SupportsIndex,
        epoch_growth: typing.SupportsFloat | typing.SupportsIndex | None,
        warm_start: bool,
        refresh_leader: bool,
    ) -> None: ...
    def solution(
        self,
    ) -> tuple[list[float] | None, list[list[float]], list[float], float, int, int]: ...

class EpochGreedy(OracleLearner):
    def __init__(
        self,
        settings: Settings,
        policies: PolicyClass,
        c: typing.SupportsFloat | typing.SupportsIndex,
        refit_growth: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

class CtxFTPL(OracleLearner):
    def __init__(
        self,
        settings: Settings,
        policies: PolicyClass,
        contexts: Contexts,
        form: str,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        epsilon: typing.SupportsFloat | typing.SupportsIndex | None,
        max_resamples: typing.SupportsInt | typing.SupportsIndex | None,
        n_samples: typing.SupportsInt | typing.SupportsIndex,
    ) -> None: ...

class BISTRO(OracleLearner):
    def __init__(
        self,
        settings: Settings,
        policies: PolicyClass,
        contexts: Contexts,
        form: str,
        horizon: typing.SupportsInt | typing.SupportsIndex | None,
        gamma: typing.SupportsFloat | typing.SupportsIndex | None,
        exact_noise: bool,
    ) -> None: ...

class UserModel(Model):
    def __init__(self, shape: Shape, link: typing.Any) -> None: ...

class OwnRule(ModelLearner):
    def __init__(
        self,
        settings: Settings,
        model: Model,
        call: typing.Any,
        compiled: typing.SupportsInt | typing.SupportsIndex,
        min_prob: typing.SupportsFloat | typing.SupportsIndex,
    ) -> None: ...

def active_isa() -> str: ...
def advised_model(
    shape: Shape,
    half_life: HalfLife,
    n_units: typing.SupportsInt | typing.SupportsIndex,
    memory: typing.SupportsInt | typing.SupportsIndex,
    effort: typing.SupportsFloat | typing.SupportsIndex,
    trees: bool,
) -> Model: ...
def diagonal_model(
    shape: Shape,
    link: Link,
    half_life: HalfLife,
    penalty: typing.SupportsFloat | typing.SupportsIndex | None = None,
) -> Model: ...
def fill_blas(capsules: dict) -> None: ...
def force_isa(name: str) -> None: ...
def full_model(
    shape: Shape,
    link: Link,
    half_life: HalfLife,
    penalty: typing.SupportsFloat | typing.SupportsIndex | None = None,
) -> Model: ...
def masks_of_indices(
    indices: typing.Annotated[numpy.typing.ArrayLike, numpy.int64],
    item_size: typing.SupportsInt | typing.SupportsIndex,
    count: typing.SupportsInt | typing.SupportsIndex,
) -> numpy.typing.NDArray[numpy.bool]: ...
def raise_last_error() -> None: ...

BANDIT_SCORES: typing.Any
LARGEST_MOVE: float = 4.0
MAX_ACTIONS: int = 65535
MAX_CANDIDATES: int = 1048576
MAX_CENTRED: int = 4194304
MAX_CODES: int = 4
MAX_COST: float = 1e30
MAX_COVARYING: int = 8192
MAX_FEATURE: float = 1e38
MAX_FEATURES: int = 67108864
MAX_STATE_BYTES: int = 16000000000
RANKER_SCORES: typing.Any
RARE_PRIOR_PER_SHARE: float = 14.0
UNKNOWN_DENSITY: float = 1e-300
