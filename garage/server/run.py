"""Running the application under gunicorn."""

import ctypes
import logging
import platform
import socket
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from werkzeug.middleware.proxy_fix import ProxyFix

from garage.diagnosis.classifier import encoder
from garage.errors import InputError
from garage.garbage_collection import freeze_heap
from garage.server.app import create_app
from garage.server.logs import log_to_stderr
from garage.shop import refit
from garage.shop.auth import users
from garage.shop.background_warm_up import start_background_warm_up
from garage.shop.database import Shop
from garage.shop.installation import initialise_shop
from garage.shop.warm_up import compile_kernels, warm_up
from garage.web.templating import compile_templates

# A browser's idle sockets each hold a thread for a while.
THREAD_COUNT = 16
M_ARENA_MAX = -8  # from malloc.h

log = logging.getLogger(__name__)


class Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, **options: Any) -> None:
        self.app = app
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self.app


def run_server(
    shop: Shop, host: str, port: int, *, workers: int, behind_proxy: bool, nightly: bool
) -> None:
    log_to_stderr()
    # Listening first shows a port in use at once, and makes early callers wait instead of fail.
    listener = _create_listener(host, port)
    _limit_malloc_arenas()
    encoder.install_encoder(log.warning)  # first, since an upgrade trains the classifier
    initialise_shop(shop)
    app = create_app(shop)
    if behind_proxy:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_host=1)  # type: ignore[method-assign]
    log.info("Preparing the numerical code.")
    compile_kernels(shop, log.info, listener.close)
    warm_up(shop)
    compile_templates(app)
    message = _build_startup_message(app, shop, _format_address(listener))
    shop.close()
    freeze_heap()
    Gunicorn(
        app,
        bind=f"fd://{listener.detach()}",
        workers=workers,
        worker_class="gthread",
        threads=THREAD_COUNT,
        keepalive=75,
        timeout=120,
        graceful_timeout=10,
        control_socket_disable=True,
        when_ready=lambda _: print(message, flush=True),
        post_worker_init=lambda _: _start_worker_threads(shop, nightly),
    ).run()


def _start_worker_threads(shop: Shop, nightly: bool) -> None:
    refit.start_preloader(shop)
    start_background_warm_up(shop)
    if nightly:
        refit.start_scheduler(shop)


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None


def _limit_malloc_arenas() -> None:
    """Limit glibc to one arena, or each thread would retain a search's freed memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def _format_address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    if host in ("0.0.0.0", "::"):
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _build_startup_message(app: Flask, shop: Shop, address: str) -> str:
    prefix = f"\nGarage is serving at {address}\n"
    if token := users.get_first_owner_token(shop):
        link = address + app.url_map.bind("").build("auth.show_first_owner", {"token": token})
        return f"{prefix}To sign in, make the owner's account at this one-time link:\n  {link}\n"
    return f"{prefix}Sign in there. `garage user --help` shows how to reset a password.\n"
