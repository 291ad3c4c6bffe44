"""
Let the search choose the algorithm
===================================

Four data sets of different shapes, with neither k nor a suitable algorithm known. KMeans with the
silhouette is in the top row, and ``ClusterSearch`` below. Each title gives the adjusted Rand index
(ARI) with the true groups, where 1 is a perfect match.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from skclusterval import ClusterCountSearch, ClusterSearch

# On long or curved shapes the silhouette keeps rising with k, and KMeans' search says so.
warnings.filterwarnings("ignore", "The best k")

bars, bar = make_blobs(900, centers=[[0, 0], [0, 6], [0, 12]], random_state=0)
data_sets = [
    make_blobs(900, centers=[[0, 0], [5, 0], [0, 5], [30, 5]], random_state=0),
    (bars * np.array([12, 1]), bar),
    make_moons(900, noise=0.07, random_state=0),
    make_circles(900, factor=0.5, noise=0.05, random_state=0),
]

figure, axes = plt.subplots(2, 4, figsize=(11, 5.5), layout="constrained")
for column, (X, truth) in zip(axes.T, data_sets):
    for ax, search in zip(column, [ClusterCountSearch(scoring="silhouette"), ClusterSearch()]):
        labels = search.set_params(random_state=0).fit_predict(X)
        algorithm = search.results_["algorithm"][search.best_index_]
        ax.scatter(*X.T, c=labels, s=5, cmap="tab10", vmin=0, vmax=9)
        ax.set(xticks=[], yticks=[])
        ax.set_title(f"{algorithm}, ARI {adjusted_rand_score(truth, labels):.2f}")
plt.show()
