"""Describes a few seconds of synthetic music with librosa."""

import librosa
import numpy as np

RATE = 22_050

sweep = librosa.chirp(fmin=150.0, fmax=300.0, sr=RATE, duration=3.0)
beats = librosa.clicks(times=np.arange(0.2, 3.0, 0.4), sr=RATE, length=len(sweep))
music = (0.4 * sweep + beats).astype(np.float32)

features = [
    librosa.feature.mfcc(y=music, sr=RATE),
    librosa.feature.chroma_stft(y=music, sr=RATE),
    librosa.feature.zero_crossing_rate(music),
    librosa.beat.beat_track(y=music, sr=RATE)[1],
    librosa.pyin(music[: RATE // 2], fmin=100.0, fmax=400.0, sr=RATE)[0],
]
print([float(np.nansum(feature)) for feature in features])
