"""The summary of the fit beside the file's name."""

import numpy as np

from gd_desktop.document.tables.table import Table

TABLE = Table.from_columns(
    "costs", {"age": [20, 30, np.nan, 50], "<b>R&D": list("abab"), "cost": [3, 5, 4, 9]}
)


def test_summary_follows_the_fit_and_opens_the_data_tab(drive):
    app = drive(table=TABLE, steps=20)
    summary = app.ui.problem_bar.data_bar.summary_button
    assert summary.full_text == "Fitting cost on 3 rows, 1 skipped. Left out: <b>R&D."
    assert "&lt;b&gt;R&amp;D" in summary.toolTip()

    app.click(summary)
    assert app.ui.sidebar.data_panel.isVisible()
    assert "Left out (text): <b>R&D." in app.ui.sidebar.data_panel.notes_label.text()

    app.session.edit(app.session.experiment.with_data(table=TABLE.with_cell(2, 0, "40")))
    app.wait_until_idle()
    assert summary.full_text.startswith("Fitting cost on 4 rows. ")
