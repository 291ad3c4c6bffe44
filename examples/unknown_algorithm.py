"""Cluster four data sets of different shapes, knowing neither k nor a suitable algorithm."""

import warnings

import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from skclusterval import ClusterCountSearch, ClusterSearch

# On long or curved shapes the silhouette keeps rising with k, and KMeans' search says so.
warnings.filterwarnings("ignore", "The best k")

bars, bar = make_blobs(900, centers=[[0, 0], [0, 6], [0, 12]], random_state=0)
data_sets = {
    "blobs": make_blobs(900, centers=[[0, 0], [5, 0], [0, 5], [30, 5]], random_state=0),
    "bars": (bars * np.array([12, 1]), bar),
    "moons": make_moons(900, noise=0.07, random_state=0),
    "rings": make_circles(900, factor=0.5, noise=0.05, random_state=0),
}

print(f"{'data':8}{'winner':18}{'k':>3}{'ARI':>7}{'ARI of KMeans with the silhouette':>36}")
for name, (X, truth) in data_sets.items():
    search = ClusterSearch(random_state=0).fit(X)
    kmeans = ClusterCountSearch(k_values=range(2, 21), scoring="silhouette", random_state=0).fit(X)
    print(
        f"{name:8}{search.best_params_['algorithm']:18}{search.best_k_:3}"
        f"{adjusted_rand_score(truth, search.labels_):7.2f}"
        f"{adjusted_rand_score(truth, kmeans.labels_):36.2f}"
    )

print("\nThe evidence for the five best candidates on the rings:")
results, parts = search.results_, ["agreement", "valleys", "gaussian"]
print(f"{'algorithm':18}{'k':>3}{'score':>11}", *(f"{part:>10}" for part in parts))
for row in np.argsort(results["rank"])[:5]:
    evidence = (f"{results[f'consensus_{part}'][row]:10.2f}" for part in parts)
    algorithm, k, score = (results[column][row] for column in ("algorithm", "k", "consensus"))
    print(f"{algorithm:18}{k:3}{score:11.2f}", *evidence)
