"""Why three kinds of wine, and what are they? The report, the profile and the displays.

    python examples/explain_wine.py [FOLDER]

It needs pandas. With a folder, it saves the figures there, which needs the plot extra.
"""

import sys
from pathlib import Path

from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skclusterval import (
    ClusterCountSearch,
    ClusterDisplay,
    ClustergramDisplay,
    RivalDisplay,
    SearchDisplay,
    SilhouetteDisplay,
)


def main(folder):
    X = load_wine(as_frame=True).data
    # With the scaler inside the search, the report can name features in their original units.
    model = make_pipeline(StandardScaler(), KMeans(n_init=10))
    search = ClusterCountSearch(model, scoring=["davies_bouldin", "silhouette"], random_state=0)
    report = search.fit(X).report(X)
    print(report, report.profile, sep="\n\n")
    if folder is None:
        print("\nGive a folder as the argument to save the figures.")
        return

    displays = {
        "search": SearchDisplay.from_estimator(search),
        "clustergram": ClustergramDisplay.from_estimator(search, X),
        "silhouettes": SilhouetteDisplay.from_estimator(search, X),
        "rivals": RivalDisplay.from_estimator(search, X),
        "clusters": ClusterDisplay.from_estimator(search, X),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, display in displays.items():
        display.figure_.savefig(folder / f"{name}.png")
    print(f"\nSaved {len(displays)} figures in {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
