"""The `sqltree` command: thin wrappers that call one function of the Python API and print."""

import atexit
import gc
import os
import signal
import sys

# Each adds its commands to `app`, in the order in which the help lists them.
from sqltree.cli import learning, inspecting, deploying, updating  # noqa: F401  # isort: skip
from sqltree.cli.app import app
from sqltree.errors import SqltreeError

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def main() -> None:
    # Modules and trees are many objects and no garbage. Searching them, above all on the way out, is wasted time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Like Ctrl-C, a request to end cancels the running statement and removes the temporary folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="sqltree")
    except SqltreeError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python must not flush to the pipe on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
