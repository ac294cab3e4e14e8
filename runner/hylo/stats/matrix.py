"""The exact tests of all pairs of a thousand checkpoints, in a few matrix products."""

from collections.abc import Sequence

import numpy as np

from hylo.core.environment import Bools, Floats
from hylo.stats.significance import fisher, mcnemar


def exact_p(solved: Bools, paired: Bools, tried: Sequence[int]) -> Floats:
    """(rows, rows): the one-sided p that row i is better than row j.

    Args:
        solved: (rows, episodes).
        paired: (rows,). Two such rows get McNemar's test, and any other pair Fisher's.
        tried: the episodes that each row ran.
    """
    # Single precision counts exactly up to 16 million, above the limit on episodes.
    wins = (solved.astype(np.float32) @ (~solved).astype(np.float32).T).astype(np.int64)
    # A million pairs hold only a few thousand distinct (wins, losses).
    base = int(wins.max()) + 1
    codes = wins * base + wins.T
    if codes.max() > 4 * codes.size:  # few rows and many episodes: sorting costs less than a table
        distinct, index = np.unique(codes, return_inverse=True)
        p = mcnemar(*np.divmod(distinct, base))[index].reshape(wins.shape)
    else:
        table = np.bincount(codes.ravel()).astype(np.float64)
        present = np.flatnonzero(table)
        table[present] = mcnemar(*np.divmod(present, base))
        p = table.take(codes)
    if paired.all():
        return p
    (counts, sizes), row = np.unique([solved.sum(axis=1), tried], axis=1, return_inverse=True)
    unpaired = fisher(counts[:, None], sizes[:, None], counts, sizes)
    return np.where(np.outer(paired, paired), p, unpaired[np.ix_(row.ravel(), row.ravel())])
