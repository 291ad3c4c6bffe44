"""Write customers.csv: generated customers of four kinds, as a shop might export them."""

from pathlib import Path

import numpy as np
import pandas as pd

N = 1_000
rng = np.random.default_rng(0)
kind = rng.choice(4, N, p=[0.35, 0.3, 0.2, 0.15])


def by_kind(*values):
    return np.array(values)[kind]


days = rng.normal(by_kind(400, 1500, 2600, 900), 180).clip(1).round()
spend = rng.lognormal(by_kind(5.3, 6.8, 5.7, 8.3), 0.25)
customers = pd.DataFrame(
    {
        "customer": [f"C{number:04}" for number in range(N)],
        "joined": pd.Timestamp("2026-01-01") - pd.to_timedelta(days, "D"),
        "age": pd.array(rng.normal(by_kind(25, 41, 66, 48), 4).round(), "Int64"),
        "spend": [f"${amount:,.0f}" for amount in spend],
        "orders": rng.poisson(by_kind(5, 14, 3, 40)),
        "channel": by_kind("app", "web", "shop", "phone"),
        "newsletter": rng.choice(["yes", "no"], N),
        "churned": rng.random(N) < by_kind(0.35, 0.1, 0.05, 0.15),
    }
)
customers.loc[rng.random(N) < 0.05, "age"] = pd.NA
customers.loc[rng.random(N) < 0.05, "channel"] = "web"
customers.to_csv(Path(__file__).with_name("customers.csv"), index=False)
