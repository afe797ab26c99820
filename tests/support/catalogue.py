"""Every exported learner with every part that suits it, found from what the classes declare."""

import dataclasses
import functools
import inspect
import itertools
import typing

import numpy as np

import fastcb

# On one-hot contexts, these are all 27 maps from three contexts to three actions.
ALL_MAPS = fastcb.policies.LinearSet(
    [np.eye(3)[:, list(actions)] for actions in itertools.product(range(3), repeat=3)]
)


def softmax(scores, t):
    weights = np.exp(np.sqrt(t) * (scores - scores.max()))
    return weights / weights.sum()


@dataclasses.dataclass(frozen=True, eq=False)
class Softmax(fastcb.Rule):
    __doc__ = fastcb.Rule.__doc__
    # As a keyword, it leaves the other arguments in the places that they have in every learner.
    fn: typing.Callable = dataclasses.field(default=softmax, kw_only=True)


def exported(module, base):
    members = [getattr(module, name) for name in module.__all__]
    concrete = [m for m in members if inspect.isclass(m) and issubclass(m, base)]
    return [m for m in concrete if not m.__module__.endswith("._base") and m is not base]


def ready_made(module, base):
    """Each class that needs no argument, once for each value of its options that are words."""
    for cls in exported(module, base):
        if any(p.default is p.empty for p in inspect.signature(cls).parameters.values()):
            continue
        yield cls.__name__, cls()
        for name, hint in typing.get_type_hints(cls).items():
            if typing.get_origin(hint) is typing.Literal:
                for word in typing.get_args(hint):
                    if word != getattr(cls(), name):
                        yield f"{cls.__name__}.{word}", cls(**{name: word})


def parts_for(cls):
    models = dict(ready_made(fastcb.models, fastcb.models.Model))
    classes = dict(ready_made(fastcb.policies, fastcb.policies.PolicyClass))
    return {
        "nothing": {"": {}},
        "finite class": {"LinearSet": {"policies": ALL_MAPS}},
        "oracle": {n: {"policies": c} for n, c in {"LinearSet": ALL_MAPS, **classes}.items()},
        "model": {n: {"model": m} for n, m in models.items()},
        "uncertainty": {n: {"model": m} for n, m in models.items() if m.has_uncertainty},
    }[cls.needs]


def recipes():
    for cls in LEARNERS:
        if cls is fastcb.Rule:
            continue
        fields = {field.name for field in dataclasses.fields(cls)}
        contexts = {"contexts": np.eye(3)} if "contexts" in fields else {}
        for name, part in parts_for(cls).items():
            recipe = functools.partial(cls, 3, 3, seed=0, **part, **contexts)
            yield f"{cls.__name__}-{name}".strip("-"), recipe


MODULES = [fastcb, *([fastcb.baselines] if "baselines" in fastcb.__all__ else [])]
LEARNERS = [cls for module in MODULES for cls in exported(module, fastcb.Learner)]
RECIPES = dict(recipes())
# These hold the user's code, so they cannot be saved to a file.
UNSAVED = {"Rule": functools.partial(Softmax, 3, 3, seed=0)}
