"""Each release is kept here as an archive, so that a clone without the history can test against it too."""

import sys
import tarfile
from pathlib import Path

# Each archive is `git archive COMMIT LICENSE galaxy.yml meta plugins roles 'playbooks/*.yml' | xz`.
FIRST = "edab839"
SECOND = "d4822fe"
COLLECTION = "ansible_collections/portkeeper/openstack"


def archive(commit: str) -> Path:
    return Path(__file__).with_name(f"{commit}.tar.xz")


def unpack(commit: str, collections: Path) -> Path:
    """Return the collection's own directory."""
    with tarfile.open(archive(commit)) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has none
        packed.extractall(collections / COLLECTION)
    return collections / COLLECTION


if __name__ == "__main__":
    unpack(FIRST, Path(sys.argv[1]))
