"""Slow, obvious definitions of every index. Nothing here imports the package.

Each takes float64 rows and labels without noise. Pairwise ones take a distance matrix.
"""

from itertools import combinations, permutations

import numpy as np
from numpy.linalg import norm
from scipy.spatial.distance import cdist


def _clusters(X, labels):
    return [X[labels == label] for label in np.unique(labels)]


def _masks(labels):
    return [labels == label for label in np.unique(labels)]


def _radii(cluster):
    return norm(cluster - cluster.mean(axis=0), axis=1)


def _centroid_gaps(X, labels):
    return [norm(a.mean(0) - b.mean(0)) for a, b in combinations(_clusters(X, labels), 2)]


def _own_and_nearest_other(X, labels):
    distances = cdist(X, [cluster.mean(axis=0) for cluster in _clusters(X, labels)])
    is_own = np.transpose(_masks(labels))
    return distances[is_own], np.where(is_own, np.inf, distances).min(axis=1)


def _within_and_between(D, labels):
    i, j = np.triu_indices(len(D), 1)
    return D[i, j][labels[i] == labels[j]], D[i, j][labels[i] != labels[j]]


def davies_bouldin(X, labels, p=2, q=1):
    clusters = _clusters(X, labels)
    scatter = [norm(_radii(c), q) / len(c) ** (1 / q) for c in clusters]
    worst = [
        max(
            (scatter[i] + scatter[j]) / norm(a.mean(0) - b.mean(0), p)
            for j, b in enumerate(clusters)
            if j != i
        )
        for i, a in enumerate(clusters)
    ]
    return np.mean(worst)


def medoid_davies_bouldin(D, labels, q=1):
    medoids, scatter = [], []
    for mask in _masks(labels):
        members, sums = np.flatnonzero(mask), D[np.ix_(mask, mask)].sum(axis=1)
        tied = members[np.isclose(sums, sums.min(), rtol=1e-10, atol=0)]
        medoids.append(min(tied, key=lambda row: D[row].sum()))
        scatter.append(norm(D[medoids[-1], members], q) / len(members) ** (1 / q))
    worst = [
        max((scatter[i] + scatter[j]) / D[a, b] for j, b in enumerate(medoids) if j != i)
        for i, a in enumerate(medoids)
    ]
    return np.mean(worst)


def wcss(X, labels):
    return sum((_radii(cluster) ** 2).sum() for cluster in _clusters(X, labels))


def calinski_harabasz(X, labels):
    clusters = _clusters(X, labels)
    between = sum(len(c) * norm(c.mean(0) - X.mean(0)) ** 2 for c in clusters)
    return between / (len(clusters) - 1) / (wcss(X, labels) / (len(X) - len(clusters)))


def ball_hall(X, labels):
    return np.mean([(_radii(cluster) ** 2).mean() for cluster in _clusters(X, labels)])


def banfeld_raftery(X, labels):
    with np.errstate(divide="ignore"):
        return sum(len(c) * np.log((_radii(c) ** 2).mean()) for c in _clusters(X, labels))


def pbm(X, labels):
    clusters = _clusters(X, labels)
    gain = _radii(X).sum() / sum(_radii(cluster).sum() for cluster in clusters)
    return (gain * max(_centroid_gaps(X, labels)) / len(clusters)) ** 2


def xie_beni(X, labels):
    return wcss(X, labels) / len(X) / min(_centroid_gaps(X, labels)) ** 2


def wemmert_gancarski(X, labels):
    own, other = _own_and_nearest_other(X, labels)
    return sum(m.sum() * max(0, 1 - (own / other)[m].mean()) for m in _masks(labels)) / len(X)


def simplified_silhouette(X, labels):
    own, other = _own_and_nearest_other(X, labels)
    has_company = (labels[:, None] == labels).sum(axis=1) > 1
    return np.mean((other - own) / np.maximum(own, other) * has_company)


def s_dbw(X, labels):
    clusters = _clusters(X, labels)
    spreads = [norm(cluster.var(axis=0)) for cluster in clusters]
    radius = np.sqrt(sum(spreads)) / len(clusters)
    ratios = []
    for a, b in permutations(clusters, 2):
        points = [a.mean(0), b.mean(0), (a.mean(0) + b.mean(0)) / 2]
        at_a, at_b, midway = (cdist(points, np.vstack([a, b])) <= radius).sum(axis=1)
        ratios.append(0 if midway == 0 else midway / max(at_a, at_b) if at_a + at_b else np.inf)
    return np.mean(spreads) / norm(X.var(axis=0)) + np.mean(ratios)


def silhouette_samples(D, labels):
    widths = np.zeros(len(D))
    for row, label in enumerate(labels):
        if (size := (labels == label).sum()) > 1:
            a = D[row, labels == label].sum() / (size - 1)
            b = min(D[row, mask].mean() for mask in _masks(labels) if not mask[row])
            widths[row] = 0 if a == b else (b - a) / max(a, b)
    return widths


def silhouette(D, labels):
    return silhouette_samples(D, labels).mean()


def silhouette_cluster_mean(D, labels):
    widths = silhouette_samples(D, labels)
    return np.mean([widths[mask].mean() for mask in _masks(labels)])


def dunn(D, labels):
    within, between = _within_and_between(D, labels)
    return between.min() / within.max()


def generalised_dunn(X, labels, separation, diameter):
    def separations(a, b):
        D = cdist(a, b)
        to_other = np.concatenate([norm(a - b.mean(0), axis=1), norm(b - a.mean(0), axis=1)])
        return D.min(), D.max(), D.mean(), norm(a.mean(0) - b.mean(0)), to_other.mean()

    def diameters(c):
        D = cdist(c, c)
        return D.max(), D.sum() / max(len(c) * (len(c) - 1), 1), 2 * _radii(c).mean()

    clusters = _clusters(X, labels)
    smallest = min(separations(a, b)[separation - 1] for a, b in combinations(clusters, 2))
    return smallest / max(diameters(cluster)[diameter - 1] for cluster in clusters)


def mcclain_rao(D, labels):
    within, between = _within_and_between(D, labels)
    return within.mean() / between.mean()


def point_biserial(D, labels):
    i, j = np.triu_indices(len(D), 1)
    return np.corrcoef(D[i, j], labels[i] != labels[j])[0, 1]


def c_index(D, labels):
    within, between = _within_and_between(D, labels)
    ordered = np.sort(np.concatenate([within, between]))
    smallest, largest = ordered[: len(within)].sum(), ordered[-len(within) :].sum()
    return (within.sum() - smallest) / (largest - smallest)


def baker_hubert_gamma(D, labels):
    within, between = _within_and_between(D, labels)
    shorter = sum((distance < between).sum() for distance in within)
    longer = sum((distance > between).sum() for distance in within)
    return (shorter - longer) / (shorter + longer)


def neighbor_agreement(D, labels, n_neighbors=10):
    places, shares = min(n_neighbors, len(D) - 1), []
    for row in range(len(D)):
        distances, agrees = np.delete(D[row], row), np.delete(labels == labels[row], row)
        radius = np.sort(distances)[places - 1]
        tied = np.isclose(distances, radius, rtol=1e-10, atol=0)
        inside = (distances < radius) & ~tied
        shares.append(
            (agrees[inside].sum() + (places - inside.sum()) * agrees[tied].mean()) / places
        )
    return np.mean(shares)


def dbcv(D, labels, n_features):
    cores, skeletons, sparseness = np.zeros(len(D)), [], []
    for mask in _masks(labels):
        members = np.flatnonzero(mask)
        for row in members:
            apart = D[row, members][D[row, members] > 0]
            cores[row] = np.mean(apart**-n_features) ** (-1 / n_features) if len(apart) else 0
        distinct = [row for row in members if row == members[D[row, members] == 0][0]]
        edges = [
            (max(cores[i], cores[j], D[i, j]), D[i, j], i, j) for i, j in combinations(distinct, 2)
        ]
        tree, component = [], {row: row for row in distinct}
        for length, _, i, j in sorted(edges):  # Kruskal
            if (old := component[i]) != (new := component[j]):
                component = {row: new if c == old else c for row, c in component.items()}
                tree.append((length, i, j))
        inner = [row for row in distinct if sum(row in edge[1:] for edge in tree) > 1]
        inner_edges = [edge for edge in tree if edge[1] in inner and edge[2] in inner]
        sparseness.append(max(inner_edges or tree or [(0,)])[0])
        skeletons.append(inner or distinct)

    reach, total = np.maximum(D, np.maximum.outer(cores, cores)), 0
    for own, mask, sparse in zip(skeletons, _masks(labels), sparseness):
        apart = min(reach[np.ix_(own, other)].min() for other in skeletons if other is not own)
        if mask.sum() > 1 and apart != sparse:
            total += mask.sum() * (apart - sparse) / max(apart, sparse)
    return total / len(D)


PAIRWISE = {
    function.__name__: function
    for function in (
        *(silhouette, silhouette_cluster_mean, dunn, mcclain_rao, point_biserial, c_index),
        *(baker_hubert_gamma, neighbor_agreement, dbcv),
    )
}


def index(name, X, labels, metric="euclidean", **metric_params):
    """Any index by name, with its default options."""
    X, labels = np.asarray(X, dtype=float), np.asarray(labels)
    if name in PAIRWISE:
        D = cdist(X, X, metric, **metric_params)
        np.fill_diagonal(D, 0)
        return PAIRWISE[name](D, labels, *([X.shape[1]] if name == "dbcv" else []))
    if name.startswith("gdi"):
        return generalised_dunn(X, labels, int(name[3]), int(name[4]))
    return globals()[name](X, labels)
