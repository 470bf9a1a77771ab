"""Prints the seconds that pandas and a forest of 40 trees take to learn a log's regrets.

usage: sklearn_forest.py LOG

It uses all cores. Python's start and the imports are not timed.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from report import seconds_of
from sklearn.ensemble import RandomForestRegressor

CAP = np.log(1.3)


def learn(log: Path) -> None:
    with log.open() as file:
        metadata = json.loads(file.readline())
        rows = pd.read_csv(file)
    times = rows.groupby([*rows.columns[:-1]])["feedback"].min().unstack()
    times = times[np.isfinite(times.min(axis=1))]
    regrets = np.log(times.div(times.min(axis=1), axis=0)).clip(upper=CAP).fillna(CAP)

    table = times.index.to_frame(index=False)
    table = table.astype(dict.fromkeys(metadata["numerical_features"], float))
    if {"m", "k", "n"} <= set(table):
        m, k, n = table.m, table.k, table.n
        intensity = 1 / (1 / m + 1 / k + 1 / n)
        table = table.assign(mk=m * k, mn=m * n, kn=k * n, intensity=intensity)
    table = pd.get_dummies(table, columns=metadata["categorical_features"])
    RandomForestRegressor(40, n_jobs=-1, random_state=0).fit(table, regrets)


if __name__ == "__main__":
    print(seconds_of(lambda: learn(Path(sys.argv[1])), repeats=3))
