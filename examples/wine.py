"""How many kinds of wine? The main job, on the wine data that scikit-learn ships."""

from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler

from skclusterval import ClusterCountSearch

X = StandardScaler().fit_transform(load_wine().data)
search = ClusterCountSearch(random_state=0).fit(X)

print(" k  Davies-Bouldin (lower is better)")
for k, score in zip(search.results_["k"], search.results_["davies_bouldin"]):
    print(f"{k:2}  {score:.3f}{'  <- best' if k == search.best_k_ else ''}")
print(f"Chosen k = {search.best_k_}")
