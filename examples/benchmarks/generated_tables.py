"""Generated customer tables with known segments. Needs pandas.

TableEncoder's defaults were chosen on `DESIGN_FAMILIES`. `HELD_OUT_FAMILIES` draw from other
distributions, and only judge them.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax


class Segments:
    """Rows in two to six segments, and columns that tell them apart by `strength`; 0 is noise."""

    def __init__(self, n_rows, rng, evenness=8.0):
        self.rng, self.n, self.k = rng, n_rows, int(rng.integers(2, 7))
        shares = 0.05 + (1 - 0.05 * self.k) * rng.dirichlet(np.full(self.k, evenness))
        self.labels = rng.choice(self.k, n_rows, p=shares)

    def shift(self, strength):
        """Each row's segment mean, with a standard deviation of `strength` among segments."""
        means = self.rng.normal(size=self.k)
        return (strength * (means - means.mean()) / means.std())[self.labels]

    def score(self, strength):
        return self.shift(strength) + self.rng.normal(size=self.n)

    def pick(self, shares):
        """One level per row, from each segment's row of `shares`."""
        return (self.rng.random((self.n, 1)) > shares.cumsum(axis=1)[self.labels, :-1]).sum(axis=1)

    def measure(self, strength):
        return (50 + 6 * self.score(strength)).round(1)

    def money(self, strength):
        return np.exp(6 + self.rng.uniform(0.3, 0.9) * self.score(strength)).round(2)

    def count(self, strength):
        is_active = self.rng.random(self.n) < expit(0.5 + self.shift(strength))
        return is_active * self.rng.poisson(np.exp(1.5 + 0.4 * self.score(strength)))

    def flag(self, strength):
        return self.rng.random(self.n) < expit(self.rng.normal(0, 0.7) + 1.3 * self.shift(strength))

    def rare_flag(self, strength):
        return self.rng.random(self.n) < self.rng.uniform(0.003, 0.04)

    def category(self, strength):
        n_levels = self.rng.choice([3, 4, 6, 12])
        logits = 1.3 * strength * self.rng.normal(size=(self.k, n_levels))
        levels = self.pick(softmax(logits - np.log(np.arange(1, n_levels + 1)), axis=1))
        return np.array([f"level {i}" for i in range(n_levels)], dtype=object)[levels]

    def grade(self, strength):
        codes = np.digitize(self.score(strength) / np.hypot(1, strength), [-0.9, 0, 0.9])
        return pd.Categorical.from_codes(codes, ["low", "mid", "high", "top"], ordered=True)

    def date(self, strength):
        return np.datetime64("2020-01-01") + (150 * self.score(strength)).astype("timedelta64[D]")

    # The rest appear only in the held-out families.

    def pareto_money(self, strength):
        return (
            90 * np.exp(0.5 * self.shift(strength)) * (1 + self.rng.pareto(2.2, self.n))
        ).round()

    def gamma_money(self, strength):
        spends = self.rng.random(self.n) < 0.85
        return (spends * self.rng.gamma(3, 40 * np.exp(0.6 * self.shift(strength)))).round(2)

    def balance(self, strength):
        return 300 * np.sinh(0.6 * self.score(strength) + 0.5)

    def mistyped(self, strength):
        values = 170 + 5 * (self.shift(strength) + self.rng.standard_t(5, self.n))
        return np.where(self.rng.random(self.n) < 0.004, 9999, values.round())

    def visits(self, strength):
        return self.rng.negative_binomial(3, 3 / (3 + np.exp(1 + 0.7 * self.shift(strength))))

    def share(self, strength):
        mean = expit(0.7 * self.shift(strength) - 0.5)
        return self.rng.beta(8 * mean, 8 * (1 - mean))

    def rating(self, strength):
        return 1 + self.rng.binomial(4, expit(0.6 + 0.9 * self.shift(strength)))

    def favourite(self, strength):
        n_levels = self.rng.choice([2, 3, 5, 30])
        shares = np.tile(self.rng.dirichlet(np.ones(n_levels)), (self.k, 1))
        shares[np.arange(self.k), self.rng.integers(n_levels, size=self.k)] += 2 * strength
        return np.char.add("item ", self.pick(shares / shares.sum(1, keepdims=True)).astype(str))

    def last_seen(self, strength):
        days = self.rng.gamma(2, 30 * np.exp(0.6 * self.shift(strength)))
        return np.datetime64("2025-06-30") - days.astype("timedelta64[D]")


# For each family: the informative columns, the irrelevant ones, and the share of missing cells.
DESIGN_FAMILIES = {
    "plain": ("measure measure measure category flag", "", 0),
    "skewed": ("money money money count category grade", "rare_flag", 0.02),
    "irrelevant": ("measure money money date category", "flag flag category measure money", 0.02),
    "gaps": ("measure money count date category flag grade", "category rare_flag", 0.15),
    "mostly categories": ("category category category flag flag grade", "money measure", 0.03),
    "few columns": ("measure money", "flag", 0),
}
HELD_OUT_FAMILIES = {
    "retail": ("pareto_money gamma_money visits last_seen favourite", "favourite rare_flag", 0.03),
    "bank": ("balance balance mistyped share favourite", "flag pareto_money rare_flag", 0.08),
    "survey": ("rating rating rating rating favourite favourite", "favourite rating mistyped", 0.1),
    "subscriptions": ("favourite favourite favourite flag share", "gamma_money last_seen", 0.02),
    "wide": (
        "pareto_money gamma_money balance visits share rating last_seen favourite favourite",
        "favourite favourite favourite flag rare_flag rare_flag visits balance mistyped share",
        0.05,
    ),
}


def make_table(family, n_rows, seed):
    """A frame, and each row's segment."""
    informative, irrelevant, missing = (DESIGN_FAMILIES | HELD_OUT_FAMILIES)[family]
    rng = np.random.default_rng([seed, *family.encode()])
    segments = Segments(n_rows, rng, evenness=8.0 if family in DESIGN_FAMILIES else 3.0)
    strength = rng.uniform(1.3, 2.8)
    recipe = [(kind, strength * rng.uniform(0.6, 1.2)) for kind in informative.split()]
    recipe += [(kind, 0.0) for kind in irrelevant.split()]
    frame = pd.DataFrame(
        {f"{kind}_{i}": getattr(segments, kind)(own) for i, (kind, own) in enumerate(recipe)}
    )
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(bool), "boolean"))
    shares = missing * rng.uniform(0, 2, frame.shape[1])
    return frame.mask(rng.random(frame.shape) < shares), segments.labels
