"""Takes moving and grouped statistics of an array with gaps, with numbagg."""

import numbagg
import numpy as np

readings = np.sin(np.arange(600.0)).reshape(3, 200)
readings[:, ::17] = np.nan
results = [
    numbagg.nanmean(readings, axis=1),
    numbagg.nanstd(readings, axis=1),
    numbagg.move_mean(readings, window=9, min_count=3),
    numbagg.move_exp_nanmean(readings, alpha=0.2),
    numbagg.group_nansum(readings, np.arange(200) % 4, axis=1),
    numbagg.ffill(readings),
]
print([round(float(np.nansum(it)), 9) for it in results])
