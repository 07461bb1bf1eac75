"""python -m inside LAB_DIR init SERVICE, or python -m inside LAB_DIR serve SERVICE PORT"""

import gc
import os
import sys
import traceback

from cheroot import wsgi

from .applications import APPLICATIONS
from .databases import create_database
from .loopback import LOOPBACK, confine_to_loopback
from .sqlite import make_sqlite_concurrent
from .tuning import read_policies_once, tune_database_engines

# Neutron is bound by the interpreter lock, so more threads only starve whichever one holds the database's write
# lock. Nova's threads mostly wait for other services. Keystone keeps the caller's token on an object that threads
# would share, and would mix up callers' roles.
THREADS = {"keystone": 1, "neutron": 4, "nova": 48}


def serve(service: str, port: int) -> None:
    tune_database_engines()
    make_sqlite_concurrent()
    read_policies_once()
    gc.set_threshold(50000, 20, 20)  # the default has the ORM spend much of its time collecting
    application = APPLICATIONS[service]()
    gc.collect()
    gc.freeze()
    server = wsgi.Server(
        (LOOPBACK, port),
        application,
        numthreads=THREADS.get(service, 8),
        request_queue_size=512,
        server_name=LOOPBACK,
        timeout=300,
    )
    server.keep_alive_conn_limit = 500
    server.safe_start()


def main() -> None:
    directory, action, service, *rest = sys.argv[1:]
    del sys.argv[1:]  # the services parse the command line themselves
    os.chdir(directory)
    confine_to_loopback()
    if action == "init":
        create_database(service)
        return
    try:
        serve(service, int(rest[0]))
    finally:
        traceback.print_exc()
        os._exit(1)  # RPC threads would keep a half-started service alive


if __name__ == "__main__":
    main()
