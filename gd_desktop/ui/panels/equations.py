"""The typeset objective and gradient, or the formula's error message."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gd_desktop.core.common.messages import tr
from gd_desktop.core.formula.errors import FormulaError
from gd_desktop.document.explanation.equations import Equation, build_equations
from gd_desktop.document.model.evaluation import PreparedProblem
from gd_desktop.document.model.result_visibility import shows_derivatives
from gd_desktop.ui.rendering.inline_math import draw_math, measure_math
from gd_desktop.ui.rendering.typesetting import TypesetMath, typeset_latex
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.workers.worker import Job, JobPriority

TypesetEquation = tuple[Equation, TypesetMath | None]
_MAX_EM, _MIN_EM, _GAP_EMS = 19, 13, 1.8


class EquationStrip(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setFixedHeight(40)
        self.setAccessibleName(tr("The problem, as it was read"))
        self._session = session
        self.typeset_job: Job[list[TypesetEquation]] = Job(self, session.worker, JobPriority.TEXT)
        self.typeset_job.result_ready.connect(self.update)
        self._shows_derivatives = True
        session.evaluation.evaluated.connect(self._sync_equations)
        session.edited.connect(self._sync_derivative_visibility)
        self._sync_derivative_visibility()
        self._sync_equations()

    @property
    def error_text(self) -> str:
        refusal = self._session.evaluation.refusal
        return str(refusal) if isinstance(refusal, FormulaError) else ""

    @property
    def visible_equations(self) -> list[TypesetEquation]:
        equations = self.typeset_job.result or []
        return [pair for pair in equations if self._shows_derivatives or not pair[0].is_gradient]

    def _sync_derivative_visibility(self) -> None:
        if self._shows_derivatives != shows_derivatives(self._session.experiment.view):
            self._shows_derivatives = not self._shows_derivatives
            self.update()

    def _sync_equations(self) -> None:
        if frame := self._session.evaluation.frame:
            self.typeset_job.submit(_typeset_equations, frame.prepared_problem)
        if self.error_text != self.accessibleDescription():
            self.setAccessibleDescription(self.error_text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._session.evaluation.theme
        with QPainter(self) as painter:
            if self.error_text:
                painter.setFont(theme.create_font(14))
                painter.setPen(QColor(theme.bad))
                flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(QRectF(self.rect()).adjusted(4, 0, 0, 0), flags, self.error_text)
            elif equations := self.visible_equations:
                self._paint_equations(painter, equations)

    def _paint_equations(self, painter: QPainter, equations: Sequence[TypesetEquation]) -> None:
        theme, max_width = self._session.evaluation.theme, self.width() - 8
        widths = [math.width if math else measure_math(eq.text, 20) / 20 for eq, math in equations]
        height = max(math.height if math else 1 for _, math in equations)
        em = min(_MAX_EM, max_width / (sum(widths) + _GAP_EMS * len(widths)))
        em = min(max(em, _MIN_EM), self.height() / height)
        ascent = max(math.ascent if math else 0.8 for _, math in equations)
        x, baseline = 4.0, (self.height() - height * em) / 2 + ascent * em
        for (equation, math), width in zip(equations, widths, strict=True):
            color = theme.gradient if equation.is_gradient else theme.text
            painter.setPen(QColor(color))
            if math:
                math.draw(painter, x, baseline, em, color)
            else:
                draw_math(painter, x, baseline, equation.text, round(em))
            x += (width + _GAP_EMS) * em
        if x - _GAP_EMS * em > max_width:
            painter.fillRect(QRectF(max_width - 22, 0, 30, self.height()), QColor(theme.card))
            draw_math(painter, max_width - 18, baseline, "…", round(em))


def _typeset_equations(prepared_problem: PreparedProblem) -> list[TypesetEquation]:
    return [
        (equation, typeset_latex(equation.latex, inline=True) if equation.latex else None)
        for equation in build_equations(prepared_problem)
    ]
