"""A model's own BIC or AIC as a criterion, which a collapsed Gaussian mixture must not win."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from .._clusterers.candidate import Candidate
from .._data.lazy import require_in_memory
from .._data.rows import Rows
from .._data.types import Estimator
from .._estimators.pipelines import last_step
from .base import Criterion, Measurement, Trial

_FEW_VALUES = 50
_COLLAPSED = (
    "A component has collapsed onto one value of a column, such as a count, which makes its "
    "likelihood as large as reg_covar allows. Drop that column, or raise reg_covar."
)


class InformationCriterion(Criterion):
    """The clusterer's own `bic` or `aic`."""

    greater_is_better = False
    scores_alone = True

    def __init__(self, name: str) -> None:
        self.name = name

    def check(self, rows: Rows) -> None:
        require_in_memory(rows.matrix, f'scoring="{self.name}"')

    def measure(self, trial: Trial) -> Measurement:
        measurement = super().measure(trial)
        collapsed = dict.fromkeys(_find_collapsed_mixtures(trial), _COLLAPSED)
        measurement.scores[list(collapsed)] = np.nan
        return replace(measurement, problems={**measurement.problems, **collapsed})

    def score_candidate(self, candidate: Candidate, trial: Trial) -> float:
        method = information_method(last_step(candidate.estimator), self.name)
        options = {} if trial.fit_weights is None else {"sample_weight": trial.fit_weights}
        return float(method(trial.data.table, **options))


def information_method(model: Estimator, name: str) -> Any:
    if not hasattr(model, name):
        raise ValueError(
            f"{type(model).__name__} has no {name} method. Use an estimator that has one, such as "
            "GaussianMixture, or another scoring."
        )
    return getattr(model, name)


def _find_collapsed_mixtures(trial: Trial) -> list[int]:
    """The positions of the Gaussian mixtures that owe their likelihood to a variance of zero.

    A binary column can be constant within each true cluster. So the mixture with the best BIC on
    the other columns is exempt.
    """
    mixtures = [last_step(candidate.estimator) for candidate in trial.candidates]
    if not all(isinstance(mixture, GaussianMixture) for mixture in mixtures):
        return []
    pilot = trial.data.pilot
    X = pilot.rows.matrix if pilot.weights is None else pilot.rows.matrix[pilot.weights > 0]
    covariances = [*map(_full_covariances, mixtures)]
    # Continuous columns are exempt: a spike, as at zero, is a true cluster and only occurs once.
    is_discrete = np.array([len(np.unique(column)) <= _FEW_VALUES for column in X.T])
    is_collapsed = np.array(
        [
            (own.diagonal(axis1=1, axis2=2)[labeling.names] < 2 * mixture.reg_covar).any(axis=0)
            & is_discrete
            & (X.var(axis=0) > 100 * mixture.reg_covar)
            for mixture, own, labeling in zip(mixtures, covariances, trial.labelings)
        ]
    )
    if not is_collapsed.any():
        return []
    kept, n_rows = np.flatnonzero(~is_collapsed.any(axis=0)), len(trial.data)

    def bic_of_other_columns(mixture: GaussianMixture, own: NDArray) -> float:
        if not len(kept):
            return mixture.n_components
        densities = [
            multivariate_normal(mean[kept], each[np.ix_(kept, kept)], True).logpdf(X[:, kept])
            for mean, each in zip(mixture.means_, own)
        ]
        likelihood = logsumexp(densities, axis=0, b=mixture.weights_[:, None]).mean()
        return mixture.n_components * (2 * len(kept) + 1) * np.log(n_rows) - 2 * n_rows * likelihood

    best = np.argmin([*map(bic_of_other_columns, mixtures, covariances)])
    return [each for each in np.flatnonzero(is_collapsed.any(axis=1)).tolist() if each != best]


def _full_covariances(mixture: GaussianMixture) -> NDArray:
    (k, n_columns), held = mixture.means_.shape, mixture.covariances_
    if mixture.covariance_type in ("diag", "spherical"):
        held = held.reshape(k, -1, 1) * np.eye(n_columns)
    return np.broadcast_to(held, (k, n_columns, n_columns))
