"""Writes small sounds and pictures, the same on every machine, in the formats that the studies need."""

import math
import random
import struct
import wave
from collections.abc import Callable
from pathlib import Path

RATE = 44100
FRAMES = RATE // 2
WIDTH, HEIGHT = 160, 120


def signal(name: str) -> Callable[[float], float]:
    """A function of time, between -1 and 1."""
    noise = random.Random(name)
    signals: dict[str, Callable[[float], float]] = {
        "tones": lambda t: sum(math.sin(math.tau * pitch * t) for pitch in (220, 277.18, 329.63)) / 3,
        "noise": lambda t: noise.uniform(-1, 1) * math.exp(-20 * (t % 0.2)),
        "sweep": lambda t: 0.8 * math.sin(math.tau * (100 + 4000 * t) * t) + noise.uniform(-0.2, 0.2),
    }
    return signals[name]


def write_tiff(path: Path, pixels: bytes, channels: int) -> None:
    """Uncompressed and little-endian, in one strip."""
    photometric = 2 if channels == 3 else 1
    tags = {256: WIDTH, 257: HEIGHT, 258: 8, 259: 1, 262: photometric, 273: 8, 277: channels}
    tags |= {278: HEIGHT, 279: len(pixels), 284: 1}
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(pixels)) + pixels + directory)


def write_all(folder: Path, name: str) -> None:
    """Writes NAME.wav, NAME.raw, NAME.ppm, NAME.tif and NAME-grey.tif."""
    level = signal(name)
    samples = struct.pack(f"<{FRAMES}h", *(round(16000 * level(frame / RATE)) for frame in range(FRAMES)))
    (folder / f"{name}.raw").write_bytes(samples)
    with wave.open(str(folder / f"{name}.wav"), "wb") as sound:
        sound.setparams((1, 2, RATE, FRAMES, "NONE", ""))
        sound.writeframes(samples)
    places = ((x, y, colour) for y in range(HEIGHT) for x in range(WIDTH) for colour in (1, 2, 3))
    pixels = bytes(round(127 + 127 * level((x * colour + y * y / 16) / 8000)) for x, y, colour in places)
    (folder / f"{name}.ppm").write_bytes(f"P6 {WIDTH} {HEIGHT} 255\n".encode() + pixels)
    write_tiff(folder / f"{name}.tif", pixels, 3)
    write_tiff(folder / f"{name}-grey.tif", pixels[::3], 1)


def write_music(path: Path, seconds: int) -> None:
    """Writes a chord, a sweep and bursts of noise, so that an encoder uses both long and short blocks."""
    noise = random.Random(1)
    frames = bytearray()
    for frame in range(seconds * RATE):
        t = frame / RATE
        chord = sum(math.sin(math.tau * pitch * t) for pitch in (220, 277.18, 329.63)) / 3
        sweep = math.sin(math.tau * (100 + 600 * t) * t)
        burst = noise.uniform(-1, 1) * math.exp(-30 * (t % 0.5))
        left, right = 0.5 * chord + 0.1 * sweep + 0.3 * burst, 0.3 * chord + 0.3 * sweep + 0.2 * burst
        frames += struct.pack("<hh", round(32767 * left), round(32767 * right))
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(frames)
