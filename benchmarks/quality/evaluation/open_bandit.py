"""Estimate one logger's click rate from the other's log, in the Open Bandit Dataset.

The folder holds POLICY/CAMPAIGN/CAMPAIGN.csv.gz for the policies random and bts (Bernoulli Thompson
sampling). The data is by Saito, Aihara, Matsutani and Narita (ZOZO, Inc.), arXiv:2008.07146.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import fastcb


def policy_of(name: str, own: pd.DataFrame, judged_on: pd.DataFrame, n_items: int) -> np.ndarray:
    """A logger's probabilities for another log's rows. Neither logger looks at the user."""
    if name == "random":
        return np.full((len(judged_on), n_items), 1 / n_items)
    # Only the shown item's probability was logged, so take each item's share of each position.
    shares = pd.crosstab(own.position, own.item_id, normalize="index")
    return shares.reindex(index=judged_on.position, columns=range(n_items), fill_value=0).to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print("| campaign | policy | log | its own rate | dr | ips | snips ", end="")
    print(f"| betting | likelihood | effective size |\n|---|---|---|{'--:|' * 7}")
    for campaign in sorted(path.name for path in (folder / "random").iterdir()):
        logs = {
            name: pd.read_csv(folder / name / campaign / f"{campaign}.csv.gz")
            for name in ("random", "bts")
        }
        n_items = logs["random"].item_id.max() + 1
        for name, other in [("bts", "random"), ("random", "bts")]:
            log = logs[other]
            X = pd.get_dummies(log.filter(regex="position|user_feature").astype(str))
            target = policy_of(name, logs[name], log, n_items)
            arguments = (target, X, log.item_id, log.click, log.propensity_score)
            estimates = [fastcb.evaluate(*arguments, method) for method in ("dr", "ips", "snips")]
            intervals = [estimates[0], fastcb.evaluate(*arguments, interval="likelihood")]
            cells = [campaign, name, other, f"{logs[name].click.mean():.2%}"]
            cells += [f"{estimate.value:.2%}" for estimate in estimates]
            cells += [f"{estimate.low:.2%} to {estimate.high:.2%}" for estimate in intervals]
            print(f"| {' | '.join(cells)} | {estimates[0].effective_sample_size:,.0f} |")


if __name__ == "__main__":
    main()
