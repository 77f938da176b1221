"""Writes a GIF frame by frame, with one global palette and only the changed pixels."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import GifImagePlugin, Image

Pixels = NDArray[np.uint32]
"""Rows of 0xAARRGGBB."""

_TRANSPARENT = 255  # the transparent index
_FLAT_COUNT, _RARE_COUNT, _MAX_SAMPLED_PIXELS = 12, 48, 200_000


def write_gif(
    path: Path,
    frames: Iterable[tuple[Pixels, int]],
    samples: Sequence[Pixels],
    exact_colors: Sequence[int],
) -> None:
    """Write `frames` of (pixels, milliseconds), in a palette for `samples` and `exact_colors`."""
    palette, palette_indices = _build_palette(samples, exact_colors)
    screen = Image.new("P", samples[0].shape[::-1])
    screen.putpalette(palette)
    previous_pixels = None
    with path.open("wb") as file:
        file.writelines(GifImagePlugin.getheader(screen, info={"loop": 0, "optimize": False})[0])
        for pixels, milliseconds in frames:
            is_changed = (
                np.ones(pixels.shape, bool)
                if previous_pixels is None
                else pixels != previous_pixels
            )
            rows, columns = (
                _get_true_range(is_changed.any(axis=1)),
                _get_true_range(is_changed.any(axis=0)),
            )
            is_changed = is_changed[rows, columns]
            patch = np.full(is_changed.shape, _TRANSPARENT, np.uint8)
            patch[is_changed] = palette_indices[_to_cube_indices(pixels[rows, columns][is_changed])]
            chunks = GifImagePlugin.getdata(
                Image.fromarray(patch),
                (columns.start, rows.start),
                duration=milliseconds,
                transparency=_TRANSPARENT,
                disposal=1,
            )
            file.writelines(chunks)
            chunks.clear()  # Pillow would keep them until the next collection
            previous_pixels = pixels
        file.write(b";")


def _get_true_range(mask: ArrayLike) -> slice:
    indices = np.flatnonzero(mask).tolist() or [0]
    return slice(indices[0], indices[-1] + 1)


def _to_cube_indices(pixels: Pixels) -> np.ndarray:
    """Return the index of each of `pixels` in a 64×64×64 RGB cube."""
    return (pixels >> 6 & 0x3F000) | (pixels >> 4 & 0xFC0) | (pixels >> 2 & 0x3F)


def _to_row_image(colors: np.ndarray) -> Image.Image:
    channels = np.stack([colors >> 16, colors >> 8, colors], axis=-1).astype(np.uint8)
    return Image.fromarray(channels[None])


def _build_palette(
    samples: Sequence[Pixels], exact_colors: Sequence[int]
) -> tuple[bytes, NDArray[np.uint8]]:
    """Return the palette, and the index of its nearest color for each cell of the RGB cube."""
    stride = 1 + samples[0].size // _MAX_SAMPLED_PIXELS
    sampled_pixels = np.concatenate([sample.ravel()[::stride] for sample in samples])
    colors, counts = np.unique(sampled_pixels, return_counts=True)
    # `exact_colors` and flat areas stay exact. Rare colors and gradients get the other entries.
    flat_colors = np.append(
        np.array(exact_colors, np.uint32), colors[np.argsort(counts)[-_FLAT_COUNT:]]
    )
    rare_image = _to_row_image(colors).quantize(_RARE_COUNT, Image.Quantize.MAXCOVERAGE)
    weighted_image = _to_row_image(np.repeat(colors, np.sqrt(counts).astype(int)))
    gradient_image = weighted_image.quantize(
        _TRANSPARENT - len(flat_colors) - _RARE_COUNT, Image.Quantize.MEDIANCUT
    )
    quantized = (rare_image.getpalette() or []) + (gradient_image.getpalette() or [])
    palette = _to_row_image(flat_colors).tobytes() + bytes(quantized)

    palette_image = Image.new("P", (1, 1))
    palette_image.putpalette(palette)
    cells = np.arange(64**3, dtype=np.uint32)
    cube = _to_row_image((cells & 0x3F000) << 6 | (cells & 0xFC0) << 4 | (cells & 0x3F) << 2)
    palette_indices = np.array(cube.quantize(palette=palette_image, dither=Image.Dither.NONE))[0]
    palette_indices[_to_cube_indices(flat_colors)] = np.arange(len(flat_colors))
    return palette.ljust(3 * 256, b"\0"), palette_indices
