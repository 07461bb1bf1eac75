"""The archives that the tests of stored data run are the releases that they are named for."""

import lzma
import subprocess

import pytest

from tests.compatibility import releases


@pytest.mark.parametrize("commit", [releases.FIRST, releases.SECOND])
def test_the_archive_is_that_commit(commit):
    packed = lzma.decompress(releases.archive(commit).read_bytes())
    named = subprocess.run(["git", "get-tar-commit-id"], input=packed, capture_output=True, check=True).stdout
    assert named.decode().startswith(commit)
