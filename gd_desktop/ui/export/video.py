"""Writes the playback as a GIF or MP4. Frames are encoded one at a time, in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QColor

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.io.atomic_write import write_atomically
from gd_desktop.ui.export.gif import Pixels, write_gif
from gd_desktop.ui.export.images import render_image
from gd_desktop.ui.export.offscreen_renderer import (
    OffscreenRenderer,
    ProgressCallback,
    RenderRequest,
    open_renderer,
)
from gd_desktop.ui.platform.theme import Theme
from gd_desktop.ui.rendering.canvas import RenderMode
from gd_desktop.ui.state.playback import Phase

VIDEO_SUFFIXES = (".gif", ".mp4")
MAX_FRAMES = 200
# Bounds width × height. About ten frame buffers exist at once, so 4K needs under 1 GB.
MAX_FRAME_PIXELS = 3840 * 2160
_TICK_MS = 40  # 25 frames per second; every duration is a multiple
_MAX_STEP_MS, _MAX_PHASE_MS, _TOTAL_MS, _LAST_FRAME_MS = 400, 800, 10_000, 1600


def select_frame_steps(last_step: int, max_count: int = MAX_FRAMES) -> list[int]:
    """Return up to `max_count` steps: all early ones, then geometric strides to `last_step`."""
    if last_step < max_count:
        return list(range(last_step + 1))
    steps = [0]
    for remaining_count in range(max_count - 1, 0, -1):
        growth = ((last_step + 1) / (steps[-1] + 1)) ** (1 / remaining_count)
        steps.append(max(steps[-1] + 1, round((steps[-1] + 1) * growth) - 1))
    return steps


def check_frame_size(size: QSize) -> None:
    if size.width() * size.height() > MAX_FRAME_PIXELS:
        raise Refusal(
            "A video frame can have at most {limit:,} pixels (3840×2160), got {width}×{height}.",
            limit=MAX_FRAME_PIXELS,
            width=size.width(),
            height=size.height(),
        )


def write_video(request: RenderRequest, path: Path, on_progress: ProgressCallback) -> None:
    """Write the steps from 0 to `request.step` to `path`, a GIF or MP4 file."""
    is_mp4 = path.suffix.lower() == ".mp4"
    if is_mp4 and not find_spec("imageio_ffmpeg"):
        raise Refusal(
            "MP4 needs the mp4 extra: pip install 'gd-desktop[mp4]'. A GIF needs nothing more."
        )
    check_frame_size(request.size)
    request = replace(request, shows_step_counter=True)
    with write_atomically(path) as temporary_path, open_renderer(request, on_progress) as renderer:
        last_step = renderer.session.playback.step
        is_phased = request.experiment.view.detail and (last_step + 1) * len(Phase) <= MAX_FRAMES
        phases = list(Phase) if is_phased else [Phase.MOVE]
        positions = [(step, phase) for step in select_frame_steps(last_step) for phase in phases]
        frame_ms = min(_TOTAL_MS // len(positions), _MAX_PHASE_MS if is_phased else _MAX_STEP_MS)

        def iter_frames() -> Iterator[tuple[Pixels, int]]:
            for count, position in enumerate(positions, start=1):
                on_progress(count / (len(positions) + 1))
                milliseconds = (
                    frame_ms // _TICK_MS * _TICK_MS if count < len(positions) else _LAST_FRAME_MS
                )
                yield _render_pixels(renderer, *position), milliseconds

        if is_mp4:
            _write_mp4(temporary_path, iter_frames(), request.size)
        else:
            indices = dict.fromkeys((-1, len(positions) // 2, len(phases) - 1))
            samples = [_render_pixels(renderer, *positions[index]) for index in indices]
            write_gif(
                temporary_path,
                iter_frames(),
                samples,
                _get_exact_colors(renderer.session.evaluation.theme),
            )


def _get_exact_colors(theme: Theme) -> list[int]:
    colors = (theme.text, theme.gradient, theme.star, theme.good, theme.bad, *theme.runs)
    return [QColor(color).rgb() for color in colors]


def _render_pixels(renderer: OffscreenRenderer, step: int, phase: Phase) -> Pixels:
    renderer.session.playback.seek(step, phase)
    renderer.wait_until_idle()
    image = render_image(renderer.widget, renderer.request.size, RenderMode.VIDEO)
    return np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1).copy()


def _write_mp4(path: Path, frames: Iterable[tuple[Pixels, int]], size: QSize) -> None:
    import imageio_ffmpeg

    width, height = size.width() // 2 * 2, size.height() // 2 * 2  # H.264 needs even sides
    writer = imageio_ffmpeg.write_frames(
        str(path),
        (width, height),
        pix_fmt_in="bgra",
        fps=1000 // _TICK_MS,
        quality=7,
        macro_block_size=2,
        ffmpeg_log_level="quiet",  # after Ctrl+C it would report a truncated frame
    )
    try:
        with closing(writer):
            writer.send(None)
            for pixels, milliseconds in frames:
                content = pixels[:height, :width].astype("<u4").tobytes()
                for _ in range(milliseconds // _TICK_MS):
                    writer.send(content)
        # The writer ignores an ffmpeg failure at the end, so check that the video opens.
        with closing(imageio_ffmpeg.read_frames(str(path))) as reader:
            next(reader)
    except OSError, RuntimeError:
        raise Refusal("ffmpeg could not write the video. The disk may be full.") from None
