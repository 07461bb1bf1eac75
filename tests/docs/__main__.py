"""`make docs`: write docs/reference anew."""

from .reference import DIRECTORY, pages

current = pages()
DIRECTORY.mkdir(exist_ok=True)
for stale in DIRECTORY.glob("*.md"):
    stale.unlink()
for name, page in current.items():
    (DIRECTORY / name).write_text(page)
