"""Stein variational gradient descent (Liu and Wang 2016, arXiv:1608.04471)."""

from __future__ import annotations

import math

import numpy as np

__all__ = ["svgd_direction"]


def svgd_direction(particles: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """The ascent direction phi for each particle, from the gradients of the log posterior. All are [n, weights].

        phi_i = mean over j of K_ij * (g_j + (theta_i - theta_j) / h^2),   K_ij = exp(-|theta_i - theta_j|^2 / 2h^2)

    As in BGAIL, h^2 = median / (2 log(n + 1)), over all n^2 squared distances, the zero diagonal included.
    """
    n = len(particles)
    differences = particles[:, None] - particles[None]
    distances = np.square(differences).sum(-1)
    bandwidth = float(np.median(distances)) / (2 * math.log(n + 1)) or 1.0
    kernel = np.exp(-distances / (2 * bandwidth))
    repulsion = (kernel[..., None] * differences).sum(1) / bandwidth
    return (kernel @ gradients + repulsion) / n
