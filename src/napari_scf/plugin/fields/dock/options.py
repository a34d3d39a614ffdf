"""The chosen method's own options, as its class declares them."""

from dataclasses import Field, fields
from functools import partial
from typing import Any

from magicgui.widgets import CheckBox
from magicgui.widgets.bases import BaseValueWidget
from qtpy.QtWidgets import QWidget

from ....solvers.method import method_class
from ...common.widgets import Dock, Number, choice, form
from .section import Section

OWN_FUNCTION = "a script's function"


class MethodOptions(Section):
    """A panel that holds a form for each method used so far, and shows the current one's."""

    def __init__(self, dock: Dock) -> None:
        super().__init__(dock)
        self._forms: dict[str, QWidget] = {}
        self._method: str | None = None
        self.panel = form()
        self.panel.setObjectName("options")
        dock.refreshed.connect(self._follow)

    def _follow(self) -> None:
        method = self.workspace.settings.method
        if method == self._method:
            return
        self._method, options = method, fields(method_class(method))  # type: ignore[arg-type]
        if method not in self._forms:
            self._forms[method] = form(*(self._bound(method, option) for option in options))
            self.panel.layout().addWidget(self._forms[method])  # type: ignore[union-attr]
        for name, panel in self._forms.items():
            panel.setVisible(name == method)
        self.dock.refresh()

    def _bound(self, method: str, option: Field[Any]) -> BaseValueWidget:
        return self.dock.bind(
            _control(option), partial(self._read, method, option), partial(self._write, option.name)
        )

    def _read(self, method: str, option: Field[Any]) -> Any:
        settings = self.workspace.settings
        value = (
            settings.options.get(option.name, option.default) if method == settings.method else option.default
        )
        return OWN_FUNCTION if callable(value) else value

    def _write(self, name: str, value: Any) -> None:
        self.workspace.change(options={**self.workspace.settings.options, name: value})


def _control(option: Field[Any]) -> BaseValueWidget:
    about = option.metadata
    if "choices" in about:
        names = *about["choices"], *[OWN_FUNCTION] * bool(about.get("function"))
        return choice(about["label"], about["help"], {name: name for name in names})
    if option.type is bool:
        return CheckBox(text=about["label"], tooltip=about["help"])
    return Number(about["label"], about["help"], automatic=option.default is None)
