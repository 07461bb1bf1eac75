"""`make docs`: write anew all that comes from the declarations of the options, and then docs/reference from that."""

from .generators.everything import files
from .reference import DIRECTORY, pages

for path, text in files().items():
    path.write_text(text)

current = pages()
DIRECTORY.mkdir(exist_ok=True)
for stale in DIRECTORY.glob("*.md"):
    stale.unlink()
for name, page in current.items():
    (DIRECTORY / name).write_text(page)
