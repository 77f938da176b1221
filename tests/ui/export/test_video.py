import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QSize

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.model.overrides import ExperimentOverrides
from gd_desktop.ui.export import video as video_module
from gd_desktop.ui.export.images import write_image
from gd_desktop.ui.export.offscreen_renderer import RenderRequest, open_renderer
from gd_desktop.ui.export.video import select_frame_steps, write_video
from gd_desktop.ui.rendering.canvas import Canvas

QUADRATIC = ExperimentOverrides(
    function="x^2 + 5y^2", start=(-4, 3), lrs=(0.15,), steps=5
).apply_to(None)
SIZE = QSize(801, 451)


def ignore_progress(fraction):
    pass


@pytest.mark.parametrize("last", [0, 199, 200, 201, 5000, 10_000_000])
def test_frame_steps_increase_from_first_to_last(last):
    steps = select_frame_steps(last)
    assert (steps[0], steps[-1], len(steps)) == (0, last, min(last + 1, 200))
    assert (np.diff(steps) > 0).all()
    assert steps[:10] == list(range(min(last + 1, 10)))


def test_gif_frame_matches_png_of_same_step(tmp_path):
    write_video(RenderRequest(QUADRATIC, SIZE), tmp_path / "a.gif", ignore_progress)
    with open_renderer(RenderRequest(QUADRATIC, SIZE, step=3, shows_step_counter=True)) as renderer:
        write_image(renderer.widget, SIZE, tmp_path / "a.png")
    expected = np.array(Image.open(tmp_path / "a.png").convert("RGB")).astype(int)
    with Image.open(tmp_path / "a.gif") as video:
        assert (video.n_frames, video.size, video.info["loop"]) == (6, (801, 451), 0)
        mismatch_counts = []
        for frame in range(6):
            video.seek(frame)
            mismatch_counts.append(
                (np.abs(np.array(video.convert("RGB")) - expected).max(axis=2) > 50).sum()
            )
        assert video.convert("RGB").getpixel((799, 449)) == (255, 255, 255)
    assert np.argmin(mismatch_counts) == 3
    assert (
        mismatch_counts[3] < 0.01 * 801 * 451
    )  # thin lines and type may fall a fraction of a pixel apart


def test_detail_mode_has_frame_per_phase(tmp_path):
    request = RenderRequest(QUADRATIC.with_view(detail=True), QSize(200, 120), "step-card", step=1)
    write_video(request, tmp_path / "a.gif", ignore_progress)
    with Image.open(tmp_path / "a.gif") as video:
        assert video.n_frames == 8


def test_mp4_has_expected_size_duration_and_colors(tmp_path):
    write_video(RenderRequest(QUADRATIC, QSize(161, 91)), tmp_path / "a.mp4", ignore_progress)
    meta, *frames = imageio_ffmpeg.read_frames(str(tmp_path / "a.mp4"))
    assert meta["size"] == (160, 90)
    assert meta["duration"] == pytest.approx(5 * 0.4 + 1.6, abs=0.1)
    red, _, blue = np.frombuffer(frames[0], np.uint8).reshape(-1, 3).mean(axis=0)
    assert blue > red


def test_mp4_refusal_names_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(video_module, "find_spec", lambda name: None)
    with pytest.raises(Refusal, match=r"gd-desktop\[mp4\]"):
        write_video(RenderRequest(QUADRATIC, SIZE), tmp_path / "a.mp4", ignore_progress)


def test_video_omits_drag_hint(tmp_path, monkeypatch):
    texts = []
    monkeypatch.setattr(
        Canvas, "draw_label", lambda self, point, text, *_, **__: texts.append(text)
    )
    write_video(RenderRequest(QUADRATIC, SIZE), tmp_path / "a.gif", ignore_progress)
    assert "start" in texts
    assert "start (drag me)" not in texts
