"""Runs those tests of `ansible-test sanity` that download nothing. It wants the collection under its full name."""

import subprocess
import sys
import tempfile
from pathlib import Path

from .builds import install, tarball

# These make an environment of their own, with a pip that they download.
ONLINE = (
    *("ansible-doc", "changelog", "import", "pep8", "pylint"),
    *("runtime-metadata", "validate-modules", "yamllint", "pslint", "shellcheck"),
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        installed = install(tarball(Path(directory, "build")), Path(directory, "home"))
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        skipped = (f"--skip-test={name}" for name in ONLINE)
        command = ["ansible-test", "sanity", "--local", "--python", python, *skipped]
        sys.exit(subprocess.run(command, cwd=installed, check=False).returncode)
