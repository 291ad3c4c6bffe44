"""
Your first search
=================

How many kinds of wine? The search tries k = 2 to 10, and the lowest Davies-Bouldin index wins.
"""

from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler

from skclusterval import ClusterCountSearch

search = ClusterCountSearch(preprocessor=StandardScaler(), random_state=0).fit(load_wine().data)

print(" k  Davies-Bouldin (lower is better)")
for k, score in zip(search.results_["k"], search.results_["davies_bouldin"]):
    print(f"{k:2}  {score:.3f}{'  <- best' if k == search.best_k_ else ''}")
print(f"Chosen k = {search.best_k_}")
