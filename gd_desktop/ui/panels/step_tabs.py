"""The tabs that show the current step as arithmetic or as code."""

from gd_desktop.core.common.messages import tr
from gd_desktop.document.model.view_options import CARD_TAB
from gd_desktop.ui.panels.code_card import CodeCard
from gd_desktop.ui.panels.step_card import StepCard
from gd_desktop.ui.state.session import Session
from gd_desktop.ui.widgets.factories import Card
from gd_desktop.ui.widgets.option_tab_bar import OptionTabBar


class StepTabs(Card):
    def __init__(self, session: Session) -> None:
        super().__init__(margins=(6, 2, 6, 4), spacing=1)
        self.step_card, self.code_card = StepCard(session), CodeCard(session.evaluation)
        titles = {"step": tr("Arithmetic"), "code": tr("Code")}
        self.tab_bar = OptionTabBar(session, CARD_TAB, tr("Arithmetic or code"), titles)
        self.tab_bar.setExpanding(False)
        self.add_items(self.tab_bar, self.step_card, self.code_card)
        session.edited.connect(self._sync_widgets)
        self._sync_widgets()

    def _sync_widgets(self) -> None:
        self.step_card.setVisible(self.tab_bar.currentIndex() == 0)
        self.code_card.setVisible(self.tab_bar.currentIndex() == 1)
