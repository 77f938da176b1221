"""Colors and font sizes, shared by the widgets and the plots."""

from dataclasses import asdict, dataclass, replace
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from gd_desktop.document.io.resources import RESOURCE_DIRECTORY


@dataclass(frozen=True)
class Theme:
    page: str
    card: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    highlight: str
    good: str
    bad: str
    bad_wash: str
    gradient: str
    star: str
    contour: str
    colormap: tuple[str, ...]
    """From the lowest value of f to the highest."""
    runs: tuple[str, ...]
    """Based on Okabe and Ito's palette, which color-blind readers can distinguish."""
    scale: float = 1.0
    """Multiplies font sizes and line widths."""

    def create_font(self, pixels: float = 13, *, bold: bool = False) -> QFont:
        return QFont(_build_font(round(pixels * self.scale), bold))


@cache
def _build_font(pixels: int, bold: bool) -> QFont:
    font = QApplication.font()
    font.setPixelSize(pixels)
    font.setBold(bold)
    return font


LIGHT = Theme(
    page="#f1f3f7",
    card="#ffffff",
    border="#d9dee7",
    text="#161b26",
    muted="#5b6577",
    accent="#2563eb",
    on_accent="#ffffff",
    highlight="#e6eeff",
    good="#0f6b3f",
    bad="#b42318",
    bad_wash="#fef1f0",
    gradient="#7c3aed",
    star="#f5b81c",
    contour="#33506e",
    colormap=("#fffbe6", "#e9f5e4", "#cfe8e6", "#b5d3e7", "#9db9dd"),
    runs=("#2563eb", "#d55e00", "#00916a", "#c2519a", "#a87900", "#1b9bd1", "#7a2e2e", "#4b5563"),
)
DARK = Theme(
    page="#0f131a",
    card="#1a202b",
    border="#333c4d",
    text="#e9edf4",
    muted="#9aa6b9",
    accent="#6ea0ff",
    on_accent="#0c1220",
    highlight="#243352",
    good="#63d297",
    bad="#ff9186",
    bad_wash="#3a2023",
    gradient="#c4a2ff",
    star="#ffcf4d",
    contour="#b7cde6",
    colormap=("#3d5a52", "#2c4a52", "#233a4e", "#1b2a42", "#141c30"),
    runs=("#6ea0ff", "#ff9248", "#35d0a2", "#f08bc8", "#f0cb4a", "#76d6f7", "#e6b8a8", "#c3cad6"),
)


def with_alpha(color: str | QColor, opacity: float) -> QColor:
    result = QColor(color)
    result.setAlphaF(opacity)
    return result


def apply_theme(app: QApplication, theme: Theme) -> None:
    colors = repr(replace(theme, scale=1.0))
    if app.property("colors") == colors:  # setting a style sheet restyles every widget
        return
    app.setProperty("colors", colors)
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.card), QColor(theme.page))
    for roles, color in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), theme.text),
        ((role.Base, role.ToolTipBase), theme.card),
        ((role.AlternateBase,), theme.page),
        ((role.Highlight, role.Accent, role.Link), theme.accent),
        ((role.HighlightedText,), theme.on_accent),
        ((role.PlaceholderText,), theme.muted),
    ):
        for color_role in roles:
            palette.setColor(color_role, QColor(color))
    app.setPalette(palette)
    sheet = Template((RESOURCE_DIRECTORY / "style.qss").read_text("utf-8"))
    icons = (RESOURCE_DIRECTORY / "icons").as_posix()
    app.setStyleSheet(sheet.substitute(asdict(theme), icons=icons))
