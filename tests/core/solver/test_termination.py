"""Every user of the termination criterion agrees, even where ‖∇f‖ equals eps."""

import numpy as np
import pytest

from gd_desktop.core.notebook import descend
from gd_desktop.core.swarm import basins
from gd_desktop.document.explanation.step_explanation import build_step_sections
from gd_desktop.document.export.script import generate_script


@pytest.mark.parametrize("method", ["gd", "newton"])
@pytest.mark.parametrize(("eps", "expected_steps"), [(0.25, 3), (np.nextafter(0.25, 0).item(), 4)])
def test_loop_basins_step_card_and_script_stop_at_same_step(method, eps, expected_steps):
    run = descend("x^2/2", [2], method, lr=0.5, eps=eps)  # ∇f is exactly 2, 1, 0.5, 0.25…
    assert run.steps == expected_steps
    assert basins(run.solver, np.array([[2.0]])).steps.tolist() == [expected_steps]
    for step in range(run.steps + 1):
        (line,) = build_step_sections(run, run.moment(step), digits=4, detail=False)[2].lines
        assert ("≤" in line.text) == (step == expected_steps)
    exec(generate_script(run), scope := {})
    assert scope["step"] == expected_steps
