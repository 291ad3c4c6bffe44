"""
Reproduce published figures
===========================

The index values that much-read tutorials print, computed here.
"""

from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs

from skclusterval import (
    ClusterCountSearch,
    calinski_harabasz_score,
    davies_bouldin_score,
    dunn_score,
)

sepals = load_iris().data[:, :2]
labels = KMeans(3, n_init=10, random_state=30).fit_predict(sepals)
print("Iris sepals, k = 3: Davies-Bouldin", davies_bouldin_score(sepals, labels))

# With one start per k, three clusters win. With ten, k = 10 finds a better optimum and wins
# narrowly, and the search warns that it is the end of the range. The curve is nearly flat:
# these two columns do not settle k.
for n_init in (1, 10):
    search = ClusterCountSearch(KMeans(n_init=n_init, random_state=30)).fit(sepals)
    print(f"n_init={n_init}: k = {search.best_k_}, Davies-Bouldin {search.best_score_:.8f}")

X, labels = make_blobs(1000, centers=3, random_state=23)
print("Separate blobs: Calinski-Harabasz", calinski_harabasz_score(X, labels))
# One tutorial prints 0.1487 here, because it caps the separation at 1.
print("Separate blobs: Dunn", dunn_score(X, labels))

X, labels = make_blobs(1000, centers=3, cluster_std=10.0, random_state=24)
print("Overlapping blobs: Calinski-Harabasz", calinski_harabasz_score(X, labels))
