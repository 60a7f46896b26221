"""The review page's loopback server."""

import mimetypes
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fincount.core.errors import FincountError, describe
from fincount.labels.store import StaleWrite
from fincount.results.output import REPORT
from fincount.results.updater import Updater
from fincount.review.frames import FrameServer
from fincount.review.guard import Guard
from fincount.review.session import Label, Session

_STATIC = Path(__file__).with_name("static")
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:"}


class _Stretch(msgspec.Struct):
    first: int
    last: int
    present: bool


class Review:
    """One results folder under review. Its tables and report follow the edits a moment later."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._frames = folder, FrameServer()
        self._lock, self._session = threading.Lock(), Session(folder, self._frames)
        self.updater = Updater(self._session.view)

    def session(self, survey: str | None = None) -> Session:
        """`survey` is the one that the page shows. Its sample numbers mean nothing in another."""
        with self._lock:
            if self._session.view.is_outdated():
                self._session = Session(self.folder, self._frames)
                self.updater.view = self._session.view
            if survey not in (None, self._session.view.id):
                raise StaleWrite("the survey was run again; reload this page")
            return self._session

    def close(self) -> None:
        self._frames.close()
        self.updater.close()


def make_app(review: Review, token: str, port: int) -> Starlette:
    def route(method: str, path: str, act: Callable[..., Any], body: Any = None) -> Route:
        async def endpoint(request: Request) -> Response:
            sent = [msgspec.json.decode(await request.body(), type=body)] if body else []

            def work() -> Any:
                session = review.session(request.headers.get("x-survey"))
                return act(session, *request.path_params.values(), *sent)

            answer = await run_in_threadpool(work)
            if method != "GET":
                review.updater.changed()
            if isinstance(answer, Response):
                return answer
            return Response(msgspec.json.encode(answer), media_type="application/json")

        return Route(f"/api/{path}", endpoint, methods=[method])

    def picture(session: Session, track: int, sample: int, reading: str) -> Response:
        shown = session.picture(track, sample, ahead=reading == "ahead")
        placement = {"X-Placement": msgspec.json.encode(shown.placement).decode()}
        return Response(shown.jpeg, media_type="image/jpeg", headers=placement)

    def report(request: Request) -> Response:
        review.updater.flush()
        return FileResponse(review.folder / REPORT)

    def refuse(status: int) -> Callable[[Request, Exception], Response]:
        return lambda _, error: PlainTextResponse(str(error), status)

    at = "{track:int}/{sample:int}"
    routes = [
        Route("/", lambda _: FileResponse(_STATIC / "index.html", headers=_POLICY)),
        Route("/report", report),
        Mount("/static", StaticFiles(directory=_STATIC)),
        route("GET", "survey", Session.overview),
        route("GET", "track/{track:int}", Session.track),
        route(
            "GET", f"frame/{at}/{{sight}}", lambda s, t, n, sight: s.frame(t, n, sight == "blind")
        ),
        route("GET", f"picture/{at}/{{reading}}", picture),
        route("GET", f"motion/{at}", Session.motion),
        route("GET", "queue/{name}", Session.queue),
        route("PUT", f"label/{at}", Session.save, Label),
        route(
            "POST",
            "stretch/{track:int}",
            lambda s, t, b: s.add_stretch(t, b.first, b.last, b.present),
            _Stretch,
        ),
        route("DELETE", "stretch/{batch:int}", Session.withdraw_stretch),
        route("POST", "audit", Session.start_audit, int),
        route("POST", "footage", Session.relocate, str),
    ]
    refusals = {StaleWrite: 409, FincountError: 400, msgspec.DecodeError: 400, IndexError: 404}
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, token=token, port=port)],
        exception_handlers={kind: refuse(status) for kind, status in refusals.items()},
    )


def serve(folder: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is given the address, which holds the token."""
    # Some Windows registries call scripts plain text, and browsers then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    review, token = Review(folder), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FincountError(f"port {port} cannot be used ({describe(error)})") from error
    # Without this, each small answer waits 40 ms for the last one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    config = uvicorn.Config(
        make_app(review, token, port), log_level="warning", lifespan="off", ws="none"
    )
    announce(f"http://127.0.0.1:{port}/?token={token}")
    review.updater.changed()  # The last run may have been killed before it published.
    try:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    finally:
        review.close()
