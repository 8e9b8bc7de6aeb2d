"""Work that no diagnosis waits for, done in a process of the lowest priority.

The process compiles the remaining kernels, and compares the samplers on each live model version.
"""

import fcntl
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from garage.bayes.exact.engine import CIRCUIT_QUERY_COUNT
from garage.bayes.formats.examples import example
from garage.bayes.sampling.comparison import compile_samplers
from garage.errors import InputError
from garage.jit import find_cache_directory
from garage.kernel_cache import run_once
from garage.shop import model_versions, sampler_comparisons
from garage.shop.database import Shop
from garage.shop.errors import ShopError

log = logging.getLogger(__name__)

LOCK_FILE = "warm-up.lock"
POLL_SECONDS = 2
NICENESS = 19


def start_background_warm_up(shop: Shop) -> threading.Event:
    """Start this worker's thread, which watches the live versions. The returned event stops it.

    `shop` must be the environment's, which the child process opens.
    """
    stop = threading.Event()

    def poll_live_versions() -> None:
        handled_digests = None
        while not stop.wait(POLL_SECONDS):
            with suppress(ShopError):  # requests report an unavailable database
                if (digests := model_versions.list_live_digests(shop)) != handled_digests:
                    handled_digests = digests
                    _run_process_once(shop, digests)

    if find_cache_directory():
        threading.Thread(target=poll_live_versions, name="warm-up", daemon=True).start()
    return stop


def _run_process_once(shop: Shop, digests: Sequence[str]) -> None:
    command = [sys.executable, "-P", "-m", __name__]

    def run_process() -> None:
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            os.setpriority(os.PRIO_PROCESS, process.pid, NICENESS)
        if process.returncode:
            raise OSError(f"exit status {process.returncode}")

    try:
        # The other workers wait here, and then find the work done.
        with (shop.data_directory / LOCK_FILE).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            run_once("background-warm-up", run_process, digests)
    except OSError as error:
        log.warning("The background warm-up failed: %s", error)


def _compile_remaining_kernels() -> None:
    """Compile the samplers, and the circuit that replaces the tape of a much-queried network."""
    network = example("lawn")
    for _ in range(CIRCUIT_QUERY_COUNT + 1):
        network.posteriors()
    compile_samplers()


def _run_warm_up() -> None:
    _compile_remaining_kernels()
    shop = Shop.open()
    for name in model_versions.list_model_names(shop):
        with suppress(InputError):  # the model may be too wide for an exact answer
            sampler_comparisons.get_comparison(model_versions.get_live_version(shop, name))


if __name__ == "__main__":
    try:
        _run_warm_up()
    except KeyboardInterrupt, ShopError:
        sys.exit(1)
