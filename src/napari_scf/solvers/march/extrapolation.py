"""Anderson's acceleration, for walks that turn so much that the sweeps settle slowly."""

import numpy as np

HISTORY = 6
RIDGE = 1e-6  # keeps the mix small when residuals are nearly parallel


class Extrapolation:
    """Speeds up an iteration that updates `arrays` in place."""

    def __init__(self, arrays: list[np.ndarray]) -> None:
        self._arrays = arrays
        self._guess = np.concatenate(arrays, axis=None)
        self._results, self._residuals = np.zeros((2, HISTORY, len(self._guess)), np.float32)
        self._products = np.zeros((HISTORY, HISTORY))
        self._rounds = 0

    def apply(self) -> None:
        """Replace the newest result by the mix of recent ones that has the least residual."""
        newest, used = self._rounds % HISTORY, min(self._rounds + 1, HISTORY)
        self._rounds += 1
        np.concatenate(self._arrays, axis=None, out=self._results[newest])
        np.subtract(self._results[newest], self._guess, out=self._residuals[newest])
        # einsum, unlike BLAS, starts no threads, so the result is the same on any number of cores.
        products = np.einsum("ki,i", self._residuals, self._residuals[newest])
        self._products[newest] = self._products[:, newest] = products
        system = self._products[:used, :used]
        mix = np.linalg.solve(system + np.diag(RIDGE * system.diagonal() + 1e-30), np.ones(used))
        np.einsum("k,ki", (mix / mix.sum()).astype(np.float32), self._results[:used], out=self._guess)
        for array, values in zip(self._arrays, np.split(self._guess, len(self._arrays)), strict=True):
            array[:] = values.reshape(array.shape)
