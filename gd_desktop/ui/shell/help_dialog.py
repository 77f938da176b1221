"""The shortcuts and the formula syntax, on one page."""

from html import escape

from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget

from gd_desktop import __version__
from gd_desktop.core.common.messages import tr
from gd_desktop.core.formula.builtin_functions import FUNCTIONS


def show_help(parent: QWidget) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(tr("Shortcuts and formulas"))
    browser = QTextBrowser()
    browser.setAccessibleName(dialog.windowTitle())
    browser.setFrameShape(QTextBrowser.Shape.NoFrame)
    browser.document().setDocumentMargin(16)
    browser.setHtml(
        _format_section(tr("Keys"), _describe_keys())
        + _format_section(tr("Mouse"), _describe_gestures())
        + _format_section(tr("Formulas"), _describe_syntax())
        + f"<p>{escape(tr('Functions: {names}', names=', '.join(sorted(FUNCTIONS))))}</p>"
        + f"<p>GD Desktop {__version__}. {escape(tr('The Korean is model-written.'))}</p>"
    )
    layout = QVBoxLayout(dialog)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(browser)
    dialog.resize(620, min(620, round(0.9 * parent.screen().availableSize().height())))
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()
    return dialog


def _format_section(title: str, rows: dict[str, str]) -> str:
    cells = "".join(
        f"<tr><td width=200 valign=middle style='white-space: pre'><b>{escape(term)}</b></td>"
        f"<td valign=middle>{escape(description)}</td></tr>"
        for term, description in rows.items()
    )
    return f"<h3>{escape(title)}</h3><table cellpadding=2>{cells}</table>"


def _describe_keys() -> dict[str, str]:
    return {
        tr("Space"): tr("Play or pause"),
        "→  ←": tr("One step on, or one back"),
        "↓  ↑": tr("Scroll the step card"),
        "Home  End": tr("The first step, or the last"),
        "Ctrl+F": tr("Go to the formula"),
        "Ctrl+L": tr("Lessons"),
        "Ctrl+E": tr("Export a picture"),
        "Enter  Esc": tr("Leave a text box"),
        "Tab": tr("The next control"),
        "Ctrl+Z  Ctrl+Y": tr("Undo, or redo"),
        "Ctrl+O  Ctrl+S": tr("Open, or save"),
        "Ctrl+W": tr("Close the document"),
        "Ctrl+V": tr("Paste cells from a spreadsheet"),
        "Page Down  Page Up": tr("On or back through a lesson, as a clicker does"),
        "F5": tr("Present. There B blanks the screen, and Esc leaves"),
    }


def _describe_gestures() -> dict[str, str]:
    return {
        tr("Click, or drag the ring"): tr("Move the start"),
        tr("Drag, or scroll"): tr("Pan, or zoom"),
        tr("Click among the data"): tr("Add a point. Drag moves it, and a right click removes it"),
    }


def _describe_syntax() -> dict[str, str]:
    return {
        "x^2   x**2   x²": tr("Powers. −x^2 is −(x²)"),
        "2x   5xy   x sin(x)": tr("Products. Up to three letters in a row are multiplied"),
        "x1   x_1   beta   rate": tr("Names. Digits belong to the name"),
        "f(age, lr) = age*lr": tr("Names in a heading are never split"),
        "e   pi   1e-3": tr("Constants and numbers"),
        "|x|   √x   log(x, 10)": tr("As in a textbook. log alone is natural"),
        "x^2*y,  5x + sin(y)": tr("Several outputs, for a Jacobian"),
    }
