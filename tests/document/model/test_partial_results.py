from itertools import count

from gd_desktop.core.common import cancellation
from gd_desktop.document.model import evaluation
from gd_desktop.document.model.overrides import ExperimentOverrides


def test_slow_rendering_limits_partial_result_count(monkeypatch):
    """The fake clock advances 10 ms per call and 5 s per rendered result."""
    ticks, pending_seconds, render_seconds = count(), [], []

    def get_time():
        return 0.01 * next(ticks) + sum(render_seconds)

    def render_pending(fraction_done):
        render_seconds.extend(pending_seconds)
        pending_seconds.clear()

    for module in (cancellation, evaluation):
        monkeypatch.setattr(module, "perf_counter", get_time)
    experiment = ExperimentOverrides(function="x^2", lrs=(1e-9,), eps=0, steps=400_000).apply_to(
        None
    )
    with cancellation.use_progress_callback(render_pending):
        for result in evaluation.iter_results(experiment):  # noqa: B007
            pending_seconds.append(5.0)
    assert result.last_step == 400_000
    assert 1 <= len(render_seconds) <= 2
