"""What both applications stand on: pages, static files, errors, the socket and uvicorn."""

import gc
import ipaddress
import os
import signal
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from threading import Timer
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined

from moodbag.errors import MoodbagError
from moodbag.reports.charts import COLOURS, GREY, SENTIMENT_COLOURS
from moodbag.web.guard import Guard

GRACE_SECONDS = 3  # for open requests, after Ctrl-C or SIGTERM

_TEMPLATES = Environment(loader=PackageLoader("moodbag.web"), autoescape=True, undefined=StrictUndefined)
_PALETTE = {"hues": COLOURS, "grey": GREY, "sentiments": list(SENTIMENT_COLOURS.items())}  # as in the reports


def new_app(**options: Any) -> FastAPI:
    # FastAPI's own docs pages load their scripts from another host.
    app = FastAPI(title="moodbag", version=version("moodbag"), docs_url=None, redoc_url=None, **options)
    style = (files("moodbag.reports") / "templates" / "style.css").read_bytes()
    _add_fixed(app, "/report.css", Response(style, media_type="text/css"))
    app.mount("/static", StaticFiles(packages=[("moodbag.web", "static")]))

    @app.exception_handler(MoodbagError)
    async def explain(request: Request, error: MoodbagError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    return app


def add_page(app: FastAPI, path: str, page: str, **values: Any) -> None:
    html = _TEMPLATES.get_template(f"{page}.html").render(values, page=page, palette=_PALETTE)
    _add_fixed(app, path, HTMLResponse(html))


def _add_fixed(app: FastAPI, path: str, response: Response) -> None:
    async def fixed(request: Request) -> Response:
        return response

    app.add_route(path, fixed, include_in_schema=False)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        why = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise MoodbagError(
            f"Cannot listen on {host}, port {port} ({why}). Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    """It stops in time, whether a client has stalled or a thread is still at work, which nothing can cancel.

    Ending the process loses nothing: whatever the pages save is on the disk before they answer.
    """

    _deadline: Timer | None = None

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        status = 0 if sig == signal.SIGINT else 128 + sig
        if self._deadline:  # asked twice
            os._exit(status)
        self._deadline = Timer(GRACE_SECONDS, os._exit, [status])
        self._deadline.start()
        super().handle_exit(sig, frame)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            super().run(sockets)
        finally:
            if self._deadline:
                self._deadline.cancel()


def configured(app: FastAPI, listener: socket.socket, names: Iterable[str] = ()) -> uvicorn.Server:
    guarded = Guard(app, names, _is_public(listener))
    return _Server(
        uvicorn.Config(
            guarded, log_level="warning", access_log=False, lifespan="off", ws="none", proxy_headers=False
        )
    )


def run(app: FastAPI, listener: socket.socket, names: Iterable[str], doing: str) -> None:
    host, port = listener.getsockname()[:2]
    if _is_public(listener):
        print("There is no login: anyone who can reach this address can use it.", file=sys.stderr)
    host = "localhost" if ipaddress.ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
    print(f"{doing} at http://{host}:{port} (Ctrl+C stops it)", flush=True)
    gc.freeze()  # or each full pass of the collector over the model and the libraries stalls requests for 90 ms
    with suppress(KeyboardInterrupt):
        configured(app, listener, names).run([listener])


def _is_public(listener: socket.socket) -> bool:
    return not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
