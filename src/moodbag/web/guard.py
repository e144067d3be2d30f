"""What every request passes first: whom it is from, and whom it is for."""

import ipaddress
import re
from collections.abc import Iterable

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = b"default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
HEADERS = [
    (b"content-security-policy", POLICY),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]
HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")


class Guard:
    """Another site's page gives itself away by Origin; one whose name was pointed at this machine, by Host."""

    def __init__(self, app: ASGIApp, names: Iterable[str], is_public: bool) -> None:
        self.app, self.is_public = app, is_public
        self.names = {"localhost", "127.0.0.1", "::1", *map(str.lower, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        refusal = self._refusal(scope["method"], dict(scope["headers"]))
        app = JSONResponse({"detail": refusal}, 403) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: dict[bytes, bytes]) -> str | None:
        host = headers.get(b"host", b"").lower()
        if not self._answers_to(host.decode("latin-1")):
            return (
                "The Host header does not name this server. Use its address, or start it with --allow-host."
            )
        if (origin := headers.get(b"origin")) is not None:
            is_foreign = origin.lower() not in (b"http://" + host, b"https://" + host)
        else:
            is_link = method == "GET" and headers.get(b"sec-fetch-mode") == b"navigate"
            is_foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site") and not is_link
        return "The request's origin is another site. Use this server's own pages." if is_foreign else None

    def _answers_to(self, host: str) -> bool:
        if not (match := HOST.fullmatch(host)):
            return False
        if (name := match[1] or match[2]) in self.names:
            return True
        try:
            # A bare address cannot be pointed elsewhere, and a public server may have any.
            return ipaddress.ip_address(name).is_loopback or self.is_public
        except ValueError:
            return False
