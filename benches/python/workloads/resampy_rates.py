"""Changes the sample rate of a tone, with resampy."""

import numpy as np
import resampy

tone = np.sin(np.arange(4000) / 9)
slower = resampy.resample(tone, 8000, 5000, filter="kaiser_fast")
stereo = resampy.resample(np.stack([tone, -tone]).astype(np.float32), 8000, 11025, parallel=True)
print(round(float(slower.sum()), 6), stereo.shape)
