"""
Find topics in documents
========================

Cluster sparse TF-IDF rows by the cosine, name the topics, and hold back a document that fits none.
For embeddings, leave out the preprocessor, and pass the documents to the report as ``features``.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from skclusterval import ClusterDisplay, ClusterSearch

# Generated documents on four topics. Read your own list of strings here.
topics = [
    "flour oven butter dough sugar bake yeast crust",
    "orbit planet rocket comet telescope launch moon star",
    "goal match striker league coach penalty season team",
    "loan interest bank credit budget invest tax savings",
]
rng = np.random.default_rng(0)
common = "new good day people year time"
documents = [" ".join(rng.choice(f"{topic} {common}".split(), 25)) for topic in topics * 60]

search = ClusterSearch(preprocessor=TfidfVectorizer(), metric="cosine", random_state=0)
names = search.fit(documents).report(documents).names
ClusterDisplay.from_estimator(search, documents, names=names)
plt.show()

# %%
# Every new document gets a topic. A score below 0 says that it is unlike that topic's documents.

new = ["good day to bake dough with flour butter sugar yeast in a new oven", "bank goal moon"]
for text, label, score in zip(new, search.predict(new), search.score_samples(new)):
    print(f"{score:6.1f}  {names[label]:20}{text}")
