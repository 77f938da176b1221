"""Detects a new table that has nothing to fit yet."""

from gd_desktop.ui.state.session import Session


def has_blank_table(session: Session) -> bool:
    """Return whether the table has no run, so the frame still shows the previous problem."""
    data, frame = session.experiment.data, session.evaluation.frame
    if not data:
        return False
    solved_data = frame.result.experiment.data if frame else None
    is_new = session.evaluation.refusal and not (
        solved_data and solved_data.table.name == data.table.name
    )
    return bool(is_new) or not data.table.row_count
