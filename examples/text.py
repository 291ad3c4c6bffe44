"""Find the topics among documents, with sparse TF-IDF rows and the cosine metric."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from skclusterval import ClusterCountSearch

# Generated documents on four topics; read your own list of strings here.
topics = [
    "flour oven butter dough sugar bake yeast crust",
    "orbit planet rocket comet telescope launch moon star",
    "goal match striker league coach penalty season team",
    "loan interest bank credit budget invest tax savings",
]
rng = np.random.default_rng(0)
common = "new good day people year time"
documents = [" ".join(rng.choice(f"{topic} {common}".split(), 25)) for topic in topics * 60]

search = ClusterCountSearch(
    make_pipeline(TfidfVectorizer(), KMeans(n_init=10)),
    scoring="silhouette",
    metric="cosine",
    random_state=0,
).fit(documents)

print(f"{search.best_k_} topics, cosine silhouette {search.best_score_:.2f}")
words = search.best_estimator_[0].get_feature_names_out()
for centre in search.cluster_centers_:
    print(" ", *words[np.argsort(-centre)[:5]])
