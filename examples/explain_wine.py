"""
Explain the result
==================

Why three kinds of wine, and what are they? The report says it in words, and the displays show it.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler

from skclusterval import (
    ClusterCountSearch,
    ClusterDisplay,
    ClustergramDisplay,
    RivalDisplay,
    SearchDisplay,
    SilhouetteDisplay,
)

wine = load_wine(as_frame=True).data
search = ClusterCountSearch(
    preprocessor=StandardScaler(), scoring=["davies_bouldin", "silhouette"], random_state=0
).fit(wine)
print(search.report(wine))

# %%
# Why three? Both indices prefer it. In the clustergram, three thick lines run on as k grows.

SearchDisplay.from_estimator(search)
ClustergramDisplay.from_estimator(search, wine)

# %%
# How good are they? The clusters touch, so some rows have a silhouette near zero.

ClusterDisplay.from_estimator(search, wine)
SilhouetteDisplay.from_estimator(search, wine)
RivalDisplay.from_estimator(search, wine)
plt.show()

# sphinx_gallery_thumbnail_number = 3
