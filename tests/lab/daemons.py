"""The daemons of the production profile: OVN and MariaDB, unpacked from Debian's packages, on unix sockets."""

import getpass
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from . import processes
from .layout import Lab, LabError
from .production import MARIADB_DATABASES

PACKAGES = ("ovn-central", "ovn-common", "openvswitch-common", "mariadb-server-core", "mariadb-client-core")
# Neutron would spend a quarter of its time in a driver that is written in Python.
DRIVER, DRIVER_PACKAGES = "mysqlclient==2.2.7", ("libmariadb3", "libmariadb-dev")


def call(lab: Lab, *command: str | Path) -> None:
    processes.run_logged(command, lab.log("daemons"), processes.environment(lab))


def with_missing_dependencies() -> set[str]:
    if not shutil.which("apt-get"):
        raise LabError("the production profile takes OVN and MariaDB from Debian's packages, and needs apt-get")
    command = ["apt-get", "install", "--simulate", "--no-install-recommends", *PACKAGES]
    simulated = subprocess.run(command, capture_output=True, text=True, check=False)
    if simulated.returncode:
        raise LabError(f"apt-get cannot offer OVN and MariaDB; run apt-get update: {simulated.stderr.strip()}")
    return {*PACKAGES, *DRIVER_PACKAGES, *re.findall(r"^Inst (\S+)", simulated.stdout, re.MULTILINE)}


def build_driver(lab: Lab, root: Path) -> None:
    [library] = root.glob("usr/lib/*/libmariadb.so")
    flags = [f"MYSQLCLIENT_CFLAGS=-I{root}/usr/include/mariadb", f"MYSQLCLIENT_LDFLAGS=-L{library.parent} -lmariadb"]
    uv = [sys.executable, "-m", "uv", "pip", "install", "--python", str(lab.venv / "bin/python")]
    processes.run_logged(["env", *flags, *uv, "--target", root / "python", DRIVER], lab.log("install"))


def install(lab: Lab) -> None:
    """Unpack the packages without installing them, so that no system service starts."""
    if not lab.is_production or (lab.root / "python").exists():
        return
    staging, log = lab.directory / "debs", lab.log("install")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    processes.run_logged(["env", "-C", staging, "apt-get", "download", *sorted(with_missing_dependencies())], log)
    for package in staging.glob("*.deb"):
        processes.run_logged(["dpkg", "--extract", package, staging / "root"], log)
    build_driver(lab, staging / "root")
    shutil.rmtree(lab.root, ignore_errors=True)
    (staging / "root").rename(lab.root)
    shutil.rmtree(staging)


def wait_for_socket(lab: Lab, name: str) -> None:
    deadline = time.monotonic() + processes.START_SECONDS
    while True:
        with socket.socket(socket.AF_UNIX) as probe:
            if not probe.connect_ex(str(lab.socket(name))):
                return
        if not processes.pid_of(lab, name) or time.monotonic() > deadline:
            raise LabError.with_log(f"{name} does not answer", lab.log(name))
        time.sleep(0.05)


def start_ovn(lab: Lab) -> None:
    for name in ("ovn-nb", "ovn-sb"):
        file = lab.data / f"{name}.ovsdb"  # not *.db, which the lab takes for SQLite
        if not file.exists():
            call(lab, "ovsdb-tool", "create", file, lab.root / f"usr/share/ovn/{name}.ovsschema")
        processes.spawn(lab, name, "ovsdb-server", "-vsyslog:off", f"--remote=punix:{lab.socket(name)}", file)
        wait_for_socket(lab, name)
    north, south = (f"unix:{lab.socket(name)}" for name in ("ovn-nb", "ovn-sb"))
    call(lab, "ovn-nbctl", f"--db={north}", "init")
    call(lab, "ovn-sbctl", f"--db={south}", "init")
    processes.spawn(lab, "ovn-northd", "ovn-northd", "-vsyslog:off", f"--ovnnb-db={north}", f"--ovnsb-db={south}")
    processes.spawn(lab, "ovn-chassis", lab.venv / "bin/python", "-P", "-m", "inside.ovn_chassis", south)


def start_mariadb(lab: Lab) -> None:
    data = lab.data / "mariadb"
    options = ["--no-defaults", f"--basedir={lab.root}/usr", f"--datadir={data}", f"--user={getpass.getuser()}"]
    options += ["--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=2", f"--tmpdir={lab.run}"]
    options += ["--debug-no-sync", "--innodb-flush-method=nosync", "--innodb-doublewrite=0"]
    # Only the owner can enter LAB_DIR, so the socket needs no accounts, and the server no system tables.
    options += ["--skip-networking", "--skip-grant-tables", f"--socket={lab.socket('mariadb')}"]
    options += ["--character-set-server=utf8mb3", "--max-connections=500"]
    data.mkdir(exist_ok=True)
    processes.spawn(lab, "mariadb", "mariadbd", *options)
    wait_for_socket(lab, "mariadb")
    statements = "".join(f"CREATE DATABASE IF NOT EXISTS {name};" for name in MARIADB_DATABASES)
    call(lab, "mariadb", "--no-defaults", f"--socket={lab.socket('mariadb')}", "-e", statements)


def start(lab: Lab) -> None:
    if lab.is_production:
        start_ovn(lab)
        start_mariadb(lab)
