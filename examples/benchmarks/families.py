"""Generated families of labelled data, for judging a clustering rule away from any fixed set.

Each family draws its own sizes, spreads and layout from the generator that it is given, and
returns its clusters as a list of arrays. Label 0 marks background noise.
"""

from itertools import pairwise

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import special_ortho_group
from sklearn import datasets


def scattered_centres(rng, k, columns, gap):
    """k centres, packed about as tightly as a smallest distance of `gap` allows."""
    centres, side = [np.zeros(columns)], gap / np.sqrt(columns)
    while len(centres) < k:
        centre = rng.uniform(-side, side, columns)
        if pdist([*centres, centre]).min() >= gap:
            centres.append(centre)
        side *= 1.005
    return np.array(centres)


def gaussians(rng, k, columns, gap, sizes, spreads=1.0, stretch=1.0):
    sizes, spreads = np.broadcast_to(sizes, k), np.broadcast_to(spreads, k)
    return [
        centre
        + spread
        * (rng.normal(size=(size, columns)) / stretch ** np.linspace(0, 1, columns))
        @ special_ortho_group.rvs(columns, random_state=rng)
        for centre, size, spread in zip(scattered_centres(rng, k, columns, gap), sizes, spreads)
    ]


def arc(rng, size, radius, blur, start=0.0, stop=2 * np.pi, centre=(0, 0)):
    angle = rng.uniform(start, stop, size)
    curve = radius * np.c_[np.cos(angle), np.sin(angle)]
    return centre + curve + rng.normal(0, blur, (size, 2))


def ball(rng, size, columns, outer, inner=0.0):
    direction = rng.normal(size=(size, columns))
    radius = rng.uniform(inner**columns, outer**columns, (size, 1)) ** (1 / columns)
    return radius * direction / np.linalg.norm(direction, axis=1, keepdims=True)


def round_blobs(rng):
    k = rng.integers(2, 9)
    return gaussians(rng, k, rng.integers(2, 4), rng.uniform(5, 8), rng.integers(25, 200))


def touching_blobs(rng):
    k = rng.integers(3, 7)
    return gaussians(rng, k, rng.integers(2, 4), rng.uniform(3.2, 4.2), rng.integers(60, 300))


def many_blobs(rng):
    k = rng.integers(10, 20)
    return gaussians(rng, k, 2, rng.uniform(3.3, 6), rng.integers(40, 150), stretch=1.3)


def overlapping_pair(rng):
    columns = rng.choice([2, 4, 16, 64])
    first, second = rng.normal(size=(2, rng.integers(400, 1000), columns))
    return [first, second + rng.uniform(2.3, 4) / np.sqrt(columns)]


def unequal_sizes(rng):
    k = rng.integers(3, 9)
    sizes = rng.permutation(np.geomspace(25, rng.uniform(200, 700), k).astype(int))
    return gaussians(rng, k, rng.integers(2, 5), rng.uniform(5, 9), sizes)


def unequal_densities(rng):
    k = rng.integers(2, 6)
    spreads = np.geomspace(0.3, 1.6, k)
    return gaussians(rng, k, 2, rng.uniform(4.5, 7), rng.integers(40, 250, k), spreads)


def elongated(rng):
    k = rng.integers(2, 7)
    sizes, stretch = rng.integers(80, 300, k), rng.uniform(3, 8)
    return gaussians(rng, k, rng.integers(2, 5), rng.uniform(2.5, 4), sizes, stretch=stretch)


def parallel_bars(rng):
    length, step, size = rng.uniform(5, 15), rng.uniform(5, 8), rng.integers(100, 400)
    return [rng.normal((0, i * step), (length, 1), (size, 2)) for i in range(rng.integers(2, 5))]


def crossing_bars(rng):
    k, size = rng.integers(2, 4), rng.integers(200, 500)
    directions = np.exp(1j * np.pi * np.arange(k) / k)
    bars = [(rng.normal(0, 10, size) + 0.5j * rng.normal(size=size)) * d for d in directions]
    return [np.c_[bar.real, bar.imag] for bar in bars]


def nested_groups(rng):
    groups = scattered_centres(rng, rng.integers(2, 4), 2, rng.uniform(25, 50))
    size, gap = rng.integers(40, 150), rng.uniform(4.5, 7)
    return [g + blob for g in groups for blob in gaussians(rng, rng.integers(2, 5), 2, gap, size)]


def many_columns(rng):
    k, columns = rng.integers(3, 11), rng.choice([10, 20, 50, 100])
    sizes, spreads = rng.integers(40, 200, k), rng.uniform(0.8, 1.2, k)
    return gaussians(rng, k, columns, rng.uniform(4.5, 9), sizes, spreads, rng.uniform(1, 3))


def heavy_tails(rng):
    centres = scattered_centres(rng, rng.integers(2, 7), rng.integers(2, 9), rng.uniform(6, 9))
    size = rng.integers(60, 250)
    return [centre + rng.standard_t(3, (size, len(centre))) for centre in centres]


def skewed(rng):
    k, columns = rng.integers(2, 6), rng.integers(4, 13)
    blobs = gaussians(rng, k, columns, rng.uniform(3.5, 5), rng.integers(40, 200, k), stretch=2)
    return [np.exp(blob / 4) for blob in blobs]


def few_rows(rng):
    k = rng.integers(2, 6)
    return gaussians(rng, k, rng.integers(2, 6), rng.uniform(4, 7), rng.integers(12, 45, k))


def touching_discs(rng):
    columns, size = rng.integers(2, 4), rng.integers(100, 350)
    centres = scattered_centres(rng, rng.integers(2, 8), columns, rng.uniform(1.9, 2.2))
    return [centre + ball(rng, size, columns, 1) for centre in centres]


def boxes(rng):
    edges = np.cumsum(np.r_[0, rng.uniform(1, 3, rng.integers(2, 5))])
    gap, density = rng.uniform(0.3, 0.6), rng.uniform(40, 80)
    return [
        rng.uniform((left, 0), (right, 3), (int(3 * density * (right - left)), 2))
        + np.array([i * gap, 0])
        for i, (left, right) in enumerate(pairwise(edges))
    ]


def lattices(rng):
    grid = np.mgrid[-15:16, -15:16].reshape(2, -1).T
    shapes = []
    for centre in scattered_centres(rng, rng.integers(2, 7), 2, 19).round():
        inside = np.linalg.norm(grid, rng.choice([1, 2]), axis=1) <= rng.uniform(4, 9)
        shapes.append(centre + grid[inside] + rng.normal(0, 0.1, (inside.sum(), 2)))
    return shapes


def rings(rng):
    size, blur = rng.integers(200, 600), rng.uniform(0.02, 0.12)
    return [arc(rng, size, 0.7 + i, blur) for i in range(rng.integers(2, 4))]


def ring_round_blobs(rng):
    blobs = gaussians(rng, rng.integers(1, 4), 2, 6, rng.integers(60, 200))
    middle = np.vstack(blobs).mean(axis=0)
    return [*blobs, arc(rng, rng.integers(150, 500), rng.uniform(9, 13), 0.4, centre=middle)]


def linked_rings(rng):
    size, blur = rng.integers(250, 600), rng.uniform(0.03, 0.1)
    links = []
    for i in range(rng.integers(2, 4)):
        link = np.c_[arc(rng, size, 1, blur, centre=(1.35 * i, 0)), rng.normal(0, blur, size)]
        links.append(link[:, [0, 2, 1]] if i % 2 else link)
    return links


def shells(rng):
    size = rng.integers(250, 600)
    outer = [ball(rng, size * i, 3, 2 * i + 1, 2 * i + 0.7) for i in range(1, rng.integers(2, 4))]
    return [ball(rng, size, 3, rng.uniform(0.4, 1.3)), *outer]


def moons(rng):
    blur, (upper, lower) = rng.uniform(0.05, 0.13), rng.integers(100, 500, 2)
    return [arc(rng, upper, 1, blur, 0, np.pi), arc(rng, lower, 1, blur, -np.pi, 0, (1, 0.5))]


def spirals(rng):
    k, size, turns = rng.integers(2, 4), rng.integers(120, 500), rng.uniform(0.8, 1.6)
    evenly = rng.random() < 0.5
    arms = []
    for i in range(k):
        along = np.linspace(0, 1, size) if evenly else rng.random(size)
        arm = (0.3 + turns * along) * np.exp(2j * np.pi * (turns * along + i / k))
        arms.append(np.c_[arm.real, arm.imag] + rng.normal(0, 0.015, (size, 2)))
    return arms


def waves(rng):
    size, blur = rng.integers(100, 500), rng.uniform(0.05, 0.2)
    along = rng.uniform(0, rng.uniform(5, 10), (rng.integers(2, 5), size))
    return [np.c_[x, np.sin(x) + 1.8 * i + rng.normal(0, blur, size)] for i, x in enumerate(along)]


def mixed_shapes(rng):
    makers = [
        lambda size: rng.normal(0, rng.uniform(0.15, 0.4), (size, 2)),
        lambda size: rng.uniform(-1, 1, (size, 2)) * rng.permutation([1, 0.2]),
        lambda size: arc(rng, size, 1, 0.06, 0, rng.uniform(3, 6.3)),
        lambda size: ball(rng, size, 2, rng.uniform(0.4, 1)),
    ]
    centres = scattered_centres(rng, rng.integers(3, 8), 2, rng.uniform(2.1, 2.6))
    return [centre + makers[rng.integers(4)](rng.integers(60, 300)) for centre in centres]


def evenly_filled(rng, inside, side):
    """A jittered grid, kept where `inside` holds: shapes as they are drawn with a mouse."""
    grid = np.mgrid[-side:side, -side:side].reshape(2, -1).T + rng.normal(0, 0.2, (4 * side**2, 2))
    return grid[inside(grid)]


def bridged_discs(rng):
    radii = rng.uniform(3.5, 8, rng.integers(2, 6))
    centres = np.cumsum(2 * radii + rng.uniform(0.5, 3)) - radii
    discs = []
    for centre, radius in zip(centres, radii):
        disc = evenly_filled(rng, lambda p, r=radius: np.hypot(*p.T) < r, 9)
        bridge = np.c_[radius + np.arange(3), rng.normal(0, 0.2, 3)]
        discs.append(np.vstack([disc, bridge]) + np.array([centre, 0]))
    return discs


def cupped_disc(rng):
    radius, gap, width = rng.uniform(4, 8), rng.uniform(1.2, 2.5), rng.uniform(2, 5)

    def in_cup(p):
        return (abs(np.hypot(*p.T) - radius - gap - width / 2) < width / 2) & (p[:, 1] < 1)

    disc = evenly_filled(rng, lambda p: np.hypot(*p.T) < radius, 16)
    return [disc, evenly_filled(rng, in_cup, 16)]


def strokes(rng):
    size, blur = rng.integers(50, 250), rng.uniform(0.005, 0.05)
    lines = []
    for centre in scattered_centres(rng, rng.integers(2, 7), 2, 1.9):
        line = rng.uniform(-1, 1, size) * np.exp(1j * rng.uniform(0, np.pi))
        lines.append(centre + np.c_[line.real, line.imag] + rng.normal(0, blur, (size, 2)))
    return lines


def fading_slabs(rng):
    size, gap = rng.integers(200, 600), rng.uniform(0.1, 0.3)
    slabs = [np.c_[gap + 2 * rng.random(size), rng.triangular(-1.5, 1.5, 1.5, size)] for _ in "ab"]
    return [slabs[0], -slabs[1]]


def unlike_pair(rng):
    size, stretch = rng.integers(300, 1000), rng.uniform(1.5, 3)
    return gaussians(rng, 2, 2, rng.uniform(2.5, 3.2), size, stretch=stretch)


def remote_groups(rng):
    k = rng.integers(2, 4)
    large = gaussians(rng, k, 2, rng.uniform(5, 8), rng.integers(200, 600))
    small = gaussians(rng, rng.integers(1, 6), 2, 10, rng.integers(5, 50), rng.uniform(0.5, 2))
    return large + [group + rng.uniform(30, 50) for group in small]


def some_digits(rng):
    X, y = datasets.load_digits(return_X_y=True)
    size = rng.integers(50, 180)
    return [X[y == digit][:size] for digit in rng.choice(10, rng.integers(2, 7), replace=False)]


FAMILIES = [
    round_blobs, touching_blobs, many_blobs, overlapping_pair, unequal_sizes, unequal_densities,
    elongated, parallel_bars, crossing_bars, nested_groups, many_columns, heavy_tails, skewed,
    few_rows, touching_discs, boxes, lattices, rings, ring_round_blobs, linked_rings, shells,
    moons, spirals, waves, mixed_shapes, bridged_discs, cupped_disc, strokes, fading_slabs,
    unlike_pair, remote_groups, some_digits,
]  # fmt: skip
ALSO_WITH_NOISE = [round_blobs, elongated, rings, mixed_shapes]


def labelled(clusters, noise_rows=()):
    labels = np.repeat(np.arange(len(clusters) + 1), [len(noise_rows), *map(len, clusters)])
    return np.vstack([*noise_rows, *clusters]), labels[np.newaxis]


def generated_sets(seeds):
    """Yield (family, X, reference labellings) for every family and seed."""
    for seed in seeds:
        for number, family in enumerate(FAMILIES):
            yield family.__name__, *labelled(family(np.random.default_rng([seed, number])))
        for number, family in enumerate(ALSO_WITH_NOISE, start=len(FAMILIES)):
            rng = np.random.default_rng([seed, number])
            clusters = family(rng)
            X = np.vstack(clusters)
            shape = int(len(X) * rng.uniform(0.03, 0.15)), X.shape[1]
            noise = rng.uniform(X.min(axis=0), X.max(axis=0), shape)
            yield f"{family.__name__}_in_noise", *labelled(clusters, noise)
