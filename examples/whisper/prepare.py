import numpy as np
import soundfile
import soxr

RATE, SECONDS, WINDOW, HOP, BANDS = 16000, 30, 400, 160, 80


def log_mel(path):
    """Whisper's spectrogram of a recording's first 30 seconds."""
    wave, rate = soundfile.read(path, always_2d=True)
    wave = soxr.resample(wave.mean(1), rate, RATE)[: RATE * SECONDS]
    wave = np.pad(np.pad(wave, (0, RATE * SECONDS - len(wave))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(wave, WINDOW)[::HOP][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    logs = np.log10(np.maximum(mel_filters() @ power.T, 1e-10))
    return (np.maximum(logs, logs.max() - 8)[None] + 4) / 4


def mel_filters():
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, each, [0, 2 / (each[2] - each[0]), 0]) for each in corners])
