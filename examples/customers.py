"""
Segment a customer table
========================

From a raw table to segments that you can name. The table has an ID, dates, money as text,
categories and missing cells. Its customers are generated, from four kinds.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from skclusterval import ClusterCountSearch, ProfileDisplay, TableEncoder, cluster_drift

customers = pd.read_csv(Path(sys.argv[0]).parent / "data" / "customers.csv")
print(customers.head().to_string())

# %%
# Churn is what the segments should explain, so it plays no part in making them.

churned = customers.pop("churned")
search = ClusterCountSearch(preprocessor=TableEncoder(), random_state=0).fit(customers)
print(search.report(customers, outcomes=churned, stability=True))

# %%
# Would another k serve as well? Three segments are clear too, and five are not.

print(search.compare(customers, outcomes=churned))

# %%
# Give the segments names of your own, and set them beside the whole table.

by_age = customers.groupby(search.labels_).age.median().sort_values().index
names = dict(zip(by_age, ["Starters", "Regulars", "Big accounts", "Seniors"]))
ProfileDisplay.from_estimator(search, customers, outcomes=churned, names=names)
plt.show()

# %%
# Later, check that new customers are still like these. In this batch the young ones are gone.

print(cluster_drift(search, customers, customers.query("age > 30")))
