"""What both applications stand on: pages, static files, errors, the socket and uvicorn."""

import ipaddress
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined

from moodbag.errors import MoodbagError
from moodbag.web.guard import Guard

_TEMPLATES = Environment(loader=PackageLoader("moodbag.web"), autoescape=True, undefined=StrictUndefined)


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
    html = _TEMPLATES.get_template(f"{page}.html").render(values, page=page)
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


def configured(app: FastAPI, listener: socket.socket, names: Iterable[str] = ()) -> uvicorn.Server:
    guarded = Guard(app, names, _is_public(listener))
    return uvicorn.Server(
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
    with suppress(KeyboardInterrupt):
        configured(app, listener, names).run([listener])


def _is_public(listener: socket.socket) -> bool:
    return not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
