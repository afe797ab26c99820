"""Estimate one logger's click rate from the other's log in the Open Bandit Dataset, or report.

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


def as_log(frame: pd.DataFrame) -> fastcb.Log:
    features = frame.filter(regex="position|user_feature").columns
    return fastcb.Log(frame, features, "item_id", "click", "propensity_score")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--report", metavar="POLICY/CAMPAIGN", help="print that log's report")
    folder, chosen = (arguments := parser.parse_args()).folder, arguments.report
    if chosen:
        frame = pd.read_csv(folder / chosen / f"{Path(chosen).name}.csv.gz")
        print(fastcb.report(fastcb.FastCB(frame.item_id.max() + 1), as_log(frame)))
        return
    print("| campaign | policy | log | its own rate | dr | ips | snips | dm ", end="")
    print(f"| betting | likelihood | effective size |\n|---|---|---|{'--:|' * 8}")
    for campaign in sorted(path.name for path in (folder / "random").iterdir()):
        logs = {
            name: pd.read_csv(folder / name / campaign / f"{campaign}.csv.gz")
            for name in ("random", "bts")
        }
        n_items = logs["random"].item_id.max() + 1
        for name, other in [("bts", "random"), ("random", "bts")]:
            given = policy_of(name, logs[name], logs[other], n_items), as_log(logs[other])
            estimates = [fastcb.evaluate(*given, method=m) for m in ("dr", "ips", "snips", "dm")]
            intervals = [estimates[0], fastcb.evaluate(*given, interval="likelihood")]
            cells = [campaign, name, other, f"{logs[name].click.mean():.2%}"]
            cells += [f"{estimate.value:.2%}" for estimate in estimates]
            cells += [f"{estimate.low:.2%} to {estimate.high:.2%}" for estimate in intervals]
            print(f"| {' | '.join(cells)} | {estimates[0].effective_sample_size:,.0f} |")


if __name__ == "__main__":
    main()
