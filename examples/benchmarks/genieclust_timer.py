"""Time one of genieclust's indices for indices.py, on the pickled rows and labels from stdin.

genieclust has no build for Python 3.15 yet, so this runs in an environment of its own.
"""

import pickle
import sys
from functools import partial

from genieclust import cluster_validity as genie
from timing import side_by_side, warm_the_allocator

INDICES = {
    "davies_bouldin": genie.negated_davies_bouldin_index,
    "calinski_harabasz": genie.calinski_harabasz_index,
    "silhouette": genie.silhouette_index,
    "dunn": partial(genie.generalised_dunn_index, lowercase_d=1, uppercase_d=1),
}

if __name__ == "__main__":
    warm_the_allocator()
    call = partial(INDICES[sys.argv[1]], *pickle.load(sys.stdin.buffer))
    print(*side_by_side(call, budget=float(sys.argv[2])))
