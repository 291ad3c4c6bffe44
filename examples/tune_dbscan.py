"""Tune DBSCAN's eps on blobs among noise, and see why noise must cost something."""

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV

from skclusterval import ClusterSearch, FullDataSplit, get_scorer

blobs, _ = make_blobs(900, centers=[[0, 0], [0, 10], [10, 0], [10, 10]], random_state=0)
X = np.vstack([blobs, np.random.default_rng(0).uniform(-5, 15, (100, 2))])
grid = {"eps": np.geomspace(0.1, 1.5, 12).round(2).tolist()}

for noise in ("ignore", "penalize"):
    search = ClusterSearch(DBSCAN(), grid, scoring="davies_bouldin", noise=noise).fit(X)
    share = search.results_["noise_fraction"][search.best_index_]
    print(f"noise={noise!r}: {search.best_params_}, {search.best_k_} clusters, {share:.0%} noise")

# The same with scikit-learn's own search. Scorers penalise noise by default.
search = GridSearchCV(DBSCAN(), grid, scoring=get_scorer("neg_davies_bouldin"), cv=FullDataSplit())
print("GridSearchCV:", search.fit(X).best_params_)
