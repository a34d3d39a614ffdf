import pytest
from qtpy.QtWidgets import QFileDialog, QMenu


@pytest.fixture
def use(monkeypatch):
    """Presses a button or a menu's entry, answers its dialog with a path, and waits for the outcome."""

    def use(user, text, path, kind=0):
        def answer(parent, title, folder, filters):
            return str(path), filters.split(";;")[kind]

        monkeypatch.setattr(QFileDialog, "getOpenFileName", answer)
        monkeypatch.setattr(QFileDialog, "getSaveFileName", answer)
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        user.unfold("Files")
        entries = {entry.text(): entry for menu in user.dock.findChildren(QMenu) for entry in menu.actions()}
        entries[text].trigger() if text in entries else user.click(text)
        user.until(lambda: "Writing" not in user.reads)

    return use
