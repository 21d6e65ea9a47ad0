"""The web server of the desk and of the live service: uvicorn, with a WSGI application in threads behind it.

A request gets a thread only once all of it has arrived, so a slow or idle connection costs little but its socket.
"""

from __future__ import annotations

import asyncio
import io
import socket
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import Any, cast

import msgspec
import uvicorn
from a2wsgi.wsgi import build_environ
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from werkzeug.test import run_wsgi_app

from annexam import limits

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Wsgi = Callable[..., Any]

_STOPPING_SECONDS = 5
# For the database, the files of a grading and the calls to an LMS.
_SPARE_FILES = 400
_MOST_PIPELINED = 16


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket. Port 0 takes a free one."""
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048)


class WebServer:
    def __init__(self, app: Callable[[Scope, Receive, Send], Awaitable[None]], listening: socket.socket) -> None:
        self._listening = listening
        config = uvicorn.Config(
            app,
            interface="asgi3",
            loop="asyncio",
            http=cast(Any, partial(_Connection, {}, _room_for_connections())),
            ws="none",
            lifespan="off",
            # Addresses hold secrets, and what a stranger sends should not fill the log.
            access_log=False,
            log_config=None,
            log_level="error",
            server_header=False,
            timeout_keep_alive=limits.IDLE_SECONDS,
            timeout_graceful_shutdown=_STOPPING_SECONDS,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until `stop`, Ctrl-C or SIGTERM. Requests under way are answered, and then the signal takes effect."""
        with self._listening:
            self._server.run([self._listening])

    def stop(self) -> None:
        self._server.should_exit = True


async def answer(app: Wsgi, threads: Executor, most_bytes: int, scope: Scope, receive: Receive, send: Send) -> None:
    """Wait for the whole request, and let `app` answer it in one of these threads."""
    body, is_unfinished = io.BytesIO(), True
    announced = int(dict(scope["headers"]).get(b"content-length", 0))
    while is_unfinished and max(announced, body.tell()) <= most_bytes:
        message = await receive()
        if message["type"] == "http.disconnect":
            return
        body.write(message["body"])
        is_unfinished = message.get("more_body", False)
    if max(announced, body.tell()) > most_bytes:
        await refuse(scope, send, 413, f"That is more than the {most_bytes:,} bytes that can be sent at once.")
        return
    body.seek(0)
    environ = {**build_environ(cast(Any, scope), cast(Any, body)), "wsgi.input_terminated": True}
    running = partial(run_wsgi_app, app, environ, buffered=True)
    try:
        parts, status, headers = await asyncio.get_running_loop().run_in_executor(threads, running)
    except asyncio.CancelledError:
        await refuse(scope, send, 503, "The server is stopping. Try again when it is back.")
        return
    await _reply(send, int(status[:3]), headers.to_wsgi_list(), b"".join(parts))


async def refuse(scope: Scope, send: Send, status: int, reason: str, *headers: tuple[str, str]) -> None:
    """Reply with an error at once, without using a thread. A script gets its reason as JSON, and a person as text."""
    is_json = dict(scope["headers"]).get(b"content-type", b"").startswith(b"application/json")
    content = msgspec.json.encode({"error": reason}) if is_json else reason.encode()
    kind = "application/json" if is_json else "text/plain; charset=utf-8"
    usual = [("Content-Type", kind), ("Content-Length", str(len(content))), ("Cache-Control", "no-store")]
    await _reply(send, status, [*usual, *headers], content)


async def _reply(send: Send, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
    encoded = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": content})


class _Connection(HttpToolsProtocol):
    """An HTTP connection with limits on waiting time, header size and the number of connections. uvicorn's own has none
    of those.

    `waiting` maps each connection that has yet to send a whole request to its timer, the longest silent first.
    """

    def __init__(self, waiting: dict[_Connection, asyncio.TimerHandle], room: int, **options: Any) -> None:
        super().__init__(**options)
        self._waiting, self._room = waiting, room
        self._is_in_headers, self._header_bytes = False, 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        with suppress(OSError):
            # Or else a reply's body waits 40 ms for its headers to be acknowledged.
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._wait(limits.IDLE_SECONDS)
        if len(self.connections) > self._room:
            next(iter(self._waiting))._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._is_in_headers:
            self._header_bytes += len(data)
        if self._header_bytes > limits.REQUEST_HEADER_BYTES or len(self.pipeline) > _MOST_PIPELINED:
            self._drop()
        else:
            super().data_received(bytes(data))

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_in_headers = True
        self._wait(limits.REQUEST_SECONDS)

    def on_headers_complete(self) -> None:
        self._is_in_headers, self._header_bytes = False, 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if not self.cycle.response_complete:
            self._stop_waiting()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self in self.connections:
            self._wait(limits.IDLE_SECONDS)

    def _wait(self, seconds: float) -> None:
        self._stop_waiting()
        self._waiting[self] = self.loop.call_later(seconds, self._drop)

    def _stop_waiting(self) -> None:
        if timer := self._waiting.pop(self, None):
            timer.cancel()

    def _drop(self) -> None:
        self._stop_waiting()
        self.connections.discard(self)
        self.transport.abort()


def _room_for_connections() -> int:
    """Raise the limit on open files if need be, and return how many connections fit.

    A program often starts with only 256 or 1,024 files.
    """
    if sys.platform == "win32":
        return limits.CONNECTIONS
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = limits.CONNECTIONS + _SPARE_FILES
    if allowed == resource.RLIM_INFINITY or allowed >= wanted:
        return limits.CONNECTIONS
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if most < 0 else min(wanted, most), most))
    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return max(allowed - _SPARE_FILES, allowed // 2)
