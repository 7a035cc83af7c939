"""The server behind `arena serve`: one page, and a WebSocket to a table for each browser."""

import asyncio
import ipaddress
import json
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import ValidationError

from arena.engine.cpu import using_threads
from arena.errors import ArenaError, explain
from arena.web.page import about, served_page
from arena.web.tables import Club, RefusedError, Request, Table

log = logging.getLogger(__name__)

MAX_TABLES, MAX_MESSAGE_BYTES, IDLE_SECONDS = 64, 4096, 1800
HEADERS = {
    "Cache-Control": "no-store",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Serves a club on a socket that it binds at once. Beyond loopback, requests need its token."""

    def __init__(self, host: str, port: int) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError, TypeError, UnicodeError) as error:
            raise ArenaError(
                f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}. "
                "Choose another --host or --port; port 0 takes a free one."
            ) from error
        bound, port = self._socket.getsockname()[:2]
        address, machine = ipaddress.ip_address(bound), socket.gethostname().lower()
        self._token = "" if address.is_loopback else secrets.token_urlsafe(16)
        self._names = {
            "localhost",
            host.lower(),
            *[machine, f"{machine}.local"] * bool(self._token),
        }
        shown = machine if address.is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{port}/" + f"?token={self._token}" * bool(self._token)
        self._connections = set[web.WebSocketResponse]()
        self._worker = ThreadPoolExecutor(1)  # policies and kernels take one caller at a time

    def close(self) -> None:
        """Give the port up."""
        self._socket.close()
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def serve(self, club: Club, on_ready: Callable[[str], None]) -> None:
        """Answer requests until it is cancelled."""
        self._club, usual = club, (club.named[0], club.named[1 % len(club.named)])
        facts = about(club.game, club.view, [each.name for each in club.opponents], usual)
        self._page = served_page(club.game.spec.name, facts | {"has_run": bool(club.run)})
        await self._work(club.warm_up)
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_MESSAGE_BYTES)
        app.add_routes([web.get("/", self._send_page), web.get("/table", self._play)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket).start()
            on_ready(self.url)
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[Any]]
    ) -> Any:
        """Refuse other sites' pages, names that were rebound to this address, and a wrong token."""
        host = request.headers.get("Host", "").lower()
        name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]")
        is_known = name in self._names
        with suppress(ValueError):
            is_known = is_known or ipaddress.ip_address(name).is_loopback or bool(self._token)
        origin = request.headers.get("Origin", f"http://{host}").lower()
        if not is_known or origin not in (f"http://{host}", f"https://{host}"):
            raise web.HTTPForbidden(
                text="This server answers only its own page, under its own name."
            )
        given = request.query.get("token", "").encode(errors="replace")
        if self._token and not secrets.compare_digest(given, self._token.encode()):
            raise web.HTTPForbidden(text="Use the whole link that `arena serve` printed.")
        return await handler(request)

    async def _send_page(self, request: web.Request) -> web.Response:
        return web.Response(
            body=self._page.encode(errors="replace"),
            content_type="text/html",
            charset="utf-8",
            headers=HEADERS,
        )

    async def _play(self, request: web.Request) -> web.WebSocketResponse:
        connection = web.WebSocketResponse(
            max_msg_size=MAX_MESSAGE_BYTES, receive_timeout=IDLE_SECONDS, compress=False
        )
        await connection.prepare(request)
        if len(self._connections) >= MAX_TABLES:
            await connection.close(
                code=WSCloseCode.TRY_AGAIN_LATER, message=b"Every table is taken. Try later."
            )
            return connection
        self._connections.add(connection)
        try:
            table = await self._work(Table, self._club)
            with suppress(TimeoutError, ConnectionError):
                while (message := await connection.receive()).type in (
                    WSMsgType.TEXT,
                    WSMsgType.BINARY,
                ):
                    await connection.send_str(await self._work(_answer, table, message.data))
        finally:
            self._connections.discard(connection)
        return connection

    async def _work(self, job: Callable[..., Any], *given: Any) -> Any:
        def alone() -> Any:
            with using_threads(1):  # one game is too small to share out
                return job(*given)

        return await asyncio.get_running_loop().run_in_executor(self._worker, alone)


def _answer(table: Table, message: str | bytes) -> str:
    """Return the reply to a message. A failure's details may be secret, so they are logged."""
    try:
        answer = table.answer(Request.model_validate_json(message))
        return json.dumps(
            answer, default=lambda value: value.tolist(), separators=(",", ":"), allow_nan=False
        )
    except ValidationError:
        problem = "That is not a request that this server knows."
    except RefusedError as error:
        problem = str(error)
    except Exception as error:
        log.warning("A game failed: %s", explain(error))
        problem = "The game failed. The server's terminal says why."
    return json.dumps({"error": problem})
