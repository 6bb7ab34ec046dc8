"""The `ticklease` command. It is the Rust one, from the native module."""

import os
import signal
import sys

from . import _native


def _relaunch() -> list[str]:
    """Give the command that leads back to `main` in a new process.

    `-m ticklease` would import from the working folder first, and Python 3.10 has no `-P`.
    """
    root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    code = (
        f"import sys; sys.path[:] = [*filter(None, sys.path), {root!a}]; "
        "from ticklease.__main__ import main; main()"
    )
    return [sys.executable, "-c", code]


def main() -> None:
    """Run the command line, and exit with its status."""
    # Python's own handler would never run, and the job's command would inherit the ignored signal.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    sys.exit(_native.cli(["ticklease", *sys.argv[1:]], _relaunch()))


if __name__ == "__main__":
    main()
