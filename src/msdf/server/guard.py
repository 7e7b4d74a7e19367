"""Checks on Host and Origin, without which any web site could read a local bot's knowledge."""

import ipaddress
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from msdf.server.errors import refusal


def host_name(host: str) -> str:
    """Without its port, or the brackets of an IPv6 address."""
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower()


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str], origins: Collection[str]) -> None:
        self._app, self._hosts, self._origins = app, {"localhost", *map(host_name, hosts)}, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reason = self._reason_to_refuse(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal(403, reason) if reason else self._app)(scope, receive, send)

    def _reason_to_refuse(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not ({host_name(host), "*"} & self._hosts or _is_address(host_name(host))):
            return f"This server doesn't answer to that host name. Start it with --allow-host {host_name(host)}"
        if origin is not None and origin.partition("://")[2] != host and not {origin, "*"} & {*self._origins}:
            return f"This server doesn't answer pages from other sites. Start it with --allow-origin {origin}"
        return None


def _is_address(host: str) -> bool:
    """A site can point its own name at this machine, but it can't pass for an address."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
