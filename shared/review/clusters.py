"""Finds the typical songs of a catalog that has no labels yet."""

import numpy as np
from scipy.cluster.vq import kmeans, vq

CLUSTER_COUNT = 15


def find_typical_songs(embeddings: dict[int, bytes]) -> list[int]:
    """Return the song nearest to each k-means centre of `embeddings`, largest cluster first."""
    if len(embeddings) <= CLUSTER_COUNT:
        return []
    numbers = sorted(embeddings)
    vectors = np.stack([np.frombuffer(embeddings[n], "<f2") for n in numbers]).astype(np.float32)
    vectors = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-4)
    centres, _ = kmeans(vectors, CLUSTER_COUNT, iter=3, thresh=1e-3, rng=0)
    cluster_sizes = np.bincount(vq(vectors, centres)[0], minlength=len(centres))
    nearest_rows = vq(centres[np.argsort(-cluster_sizes, kind="stable")], vectors)[0]
    return list(dict.fromkeys(numbers[row] for row in nearest_rows))
