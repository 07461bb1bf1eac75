"""Copies and builds of the collection, outside the checkout."""

import os
import shutil
import subprocess

from tests.support.runs import ROOT, clean_environment


def run(*command, cwd, **env):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=clean_environment(cwd.parent) | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def copy_of_the_work_tree(target):
    """What a clone would hold if everything were committed."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in filter(None, subprocess.check_output(command, cwd=ROOT, text=True).split("\0")):
        if os.path.lexists(ROOT / name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name, follow_symlinks=False)
    return target


def tarball(directory):
    """Built in the checkout itself, where the virtual environments and caches lie."""
    directory.mkdir()
    run("ansible-galaxy", "collection", "build", ROOT, cwd=directory)
    (built,) = directory.glob("*.tar.gz")
    return built


def git_url(directory):
    copy_of_the_work_tree(directory)
    run("git", "init", cwd=directory)
    run("git", "add", ".", cwd=directory)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "Copy", cwd=directory)
    return f"git+file://{directory}"


def install(source, home):
    """Into the default place of a user with this home directory."""
    home.mkdir()
    run("ansible-galaxy", "collection", "install", source, cwd=home, HOME=str(home))
    return home / ".ansible/collections/ansible_collections/portkeeper/openstack"
