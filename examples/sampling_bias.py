"""Uncertainty sampling settles on the wrong classifier, and the importance-weighted rules do not.

A message has one feature. Ham lies near -4 and most spam near 8, but one message in twenty is
a quiet kind of spam, near -2. A few labels put the boundary half way between the large groups,
and make the model sure that quiet spam is ham. Uncertainty sampling never checks that.

    python examples/sampling_bias.py [PICTURE.png]
"""

import sys

import numpy as np

import fastcb
from fastcb import active

CENTRES, SHARES, IS_SPAM = np.array([-4, -2, 8]), [0.45, 0.05, 0.5], np.array([0, 1, 1])
RULES = [active.Uncertainty, active.IWAL, active.ActiveCover]
STREAMS = 100


def messages(rng, count):
    kinds = rng.choice(3, count, p=SHARES)
    return rng.normal(CENTRES[kinds], 0.2)[:, None], IS_SPAM[kinds]


def curves_on(seed):
    rng = np.random.default_rng(seed)
    learners = {rule.__name__: rule(1, seed=seed) for rule in RULES}
    return active.label_curves(
        learners, *messages(rng, 20_000), *messages(rng, 1000), checkpoints=12
    )


def main(picture=None):
    results = [curves_on(seed) for seed in range(STREAMS)]
    means = {
        name: active.LabelCurve(*np.mean([curves[name] for curves in results], axis=0))
        for name in results[0]
    }
    print("| learner | labels | test error | streams on which it misses the quiet spam |")
    print("|---|--:|--:|--:|")
    for name, mean in means.items():
        missed = np.mean([curves[name].errors[-1] > SHARES[1] / 2 for curves in results])
        print(f"| {name} | {mean.labels[-1]:,.0f} | {mean.errors[-1]:.2%} | {missed:.0%} |")
    if picture:
        fastcb.plot.labels(means).figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
