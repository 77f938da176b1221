"""Resolves the target, the features and the model, including those chosen automatically."""

from contextlib import suppress
from typing import NamedTuple

from gd_desktop.core.common.messages import Refusal
from gd_desktop.document.tables.column_selection import find_column
from gd_desktop.ui.state.session import Session


class ColumnRoles(NamedTuple):
    target: str | None = None
    features: tuple[str, ...] = ()
    model: str = "linear"

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.features, self.target) if self.target and self.features else ()


def resolve_column_roles(session: Session) -> ColumnRoles:
    """Return the roles. Unset ones come from the last frame, so a refused experiment has some."""
    data, frame, roles = session.experiment.data, session.evaluation.frame, ColumnRoles()
    if not data:
        return roles
    if frame and frame.prepared_problem.selection:
        dataset = frame.prepared_problem.selection.dataset
        if {dataset.target, *dataset.features} <= set(data.table.names):
            roles = ColumnRoles(dataset.target, dataset.features, data.model.resolve_name(dataset))
    with suppress(Refusal):
        if data.target is not None:
            roles = roles._replace(target=find_column(data.table, data.target).name)
        if data.features:
            names = tuple(find_column(data.table, name).name for name in data.features)
            roles = roles._replace(features=names)
    features = tuple(name for name in roles.features if name != roles.target)
    model = roles.model if data.model.name is None else data.model.name
    return ColumnRoles(roles.target, features, model)
