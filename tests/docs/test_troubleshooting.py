"""Each message that the troubleshooting page quotes is one that the collection gives."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE = "".join(path.read_text() for path in (ROOT / "plugins").rglob("*.py"))
FIRST_CELLS = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/troubleshooting.md").read_text())
FROM_ANSIBLE = "Failed to import the required Python library"


@pytest.mark.parametrize("quoted", [words for cell in FIRST_CELLS for words in re.findall("`(.*?)`", cell)])
def test_a_quoted_message_exists(quoted):
    assert quoted in SOURCE or quoted == FROM_ANSIBLE
