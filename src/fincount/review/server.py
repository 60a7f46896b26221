"""The review page's loopback server."""

import inspect
import mimetypes
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fincount.core.errors import FincountError, describe
from fincount.labels.store import StaleWrite
from fincount.results.output import REPORT
from fincount.results.updater import Updater
from fincount.results.view import SurveyView
from fincount.review.frames import FrameServer, Shown
from fincount.review.guard import Guard
from fincount.review.session import Session

_STATIC = Path(__file__).with_name("static")
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:"}
_AT = "{recording}/{file}/{frame}"
# A method's arguments come from the path and the query. The last one of a POST is its body.
_API: dict[str, Callable[..., Any]] = {
    "GET survey": Session.overview,
    "GET recording/{recording}": Session.series,
    f"GET frame/{_AT}/{{sight}}": Session.frame,
    f"GET picture/{_AT}/{{ahead}}": Session.picture,
    f"GET preview/{_AT}": Session.preview,
    f"GET play/{_AT}/{{speed}}": Session.play,
    f"GET loop/{_AT}/{{sight}}": Session.loop,
    "GET echogram/{recording}/{first}/{last}": Session.echogram,
    "GET queue/{name}": Session.queue,
    "GET forecast/{size}": Session.forecast,
    "GET gallery": Session.gallery_page,
    "GET crop/{recording}/{track}": Session.crop,
    f"POST label/{_AT}": Session.label,
    f"POST reset/{_AT}": Session.reset,
    f"POST length/{_AT}": Session.length,
    f"POST crossing/{_AT}": Session.crossing,
    "GET passage": Session.passage_audit,
    "GET passage/{number}": Session.passage_pictures,
    "POST passage": Session.draw_passage,
    "POST passage/{number}": Session.count_passage,
    "POST stretch": Session.stretch,
    "POST tracks": Session.judge,
    "POST unmark/{batch}": Session.unmark,
    "POST withdraw": Session.withdraw,
    "POST restore": Session.restore,
    "POST audit": Session.draw,
    "POST adapting": Session.set_adapting,
    "POST footage": Session.relocate,
}


class Review:
    """One results folder under review. Its tables and report follow the edits a moment later."""

    def __init__(self, folder: Path, species: Sequence[str] = ()) -> None:
        self.folder, self._species = folder, species
        self._frames, self._lock = FrameServer(), threading.Lock()
        self._open()

    def session(self, survey: str | None = None) -> Session:
        """`survey` is the one that the page shows. Its numbers mean nothing in another."""
        with self._lock:
            if self._session.view.is_outdated():
                self.updater.close()
                self._open()
            if survey not in (None, self._session.view.id):
                raise StaleWrite("the survey was run again; reload this page")
            return self._session

    def close(self) -> None:
        self._frames.close()
        self.updater.close()

    def _open(self) -> None:
        view = SurveyView(self.folder, writable=True)
        self.updater = Updater(view)
        self._session = Session(view, self._frames, self._species, self.updater)
        self.updater.changed()  # The last run may have been killed before it wrote its tables.


def _route(review: Review, address: str, act: Callable[..., Any]) -> Route:
    method, path = address.split()
    _, *parameters = inspect.signature(act).parameters.values()
    body = parameters.pop().annotation if method == "POST" else None
    kinds = tuple[*(parameter.annotation for parameter in parameters)]  # type: ignore[misc,valid-type]

    async def endpoint(request: Request) -> Response:
        given = {**request.query_params, **request.path_params}
        texts = [given.get(parameter.name) for parameter in parameters]
        values = list(msgspec.convert(texts, kinds, strict=False))
        if body:
            values.append(msgspec.json.decode(await request.body(), type=body))
        survey = request.headers.get("x-survey")
        answer = await run_in_threadpool(lambda: act(review.session(survey), *values))
        if body:
            review.updater.changed()
        return _response(answer)

    return Route(f"/api/{path}", endpoint, methods=[method])


def _response(answer: object) -> Response:
    match answer:
        case Shown(jpeg, placement):
            headers = {"X-Placement": msgspec.json.encode(placement).decode()}
            return Response(jpeg, media_type="image/jpeg", headers=headers)
        case bytes():
            return Response(answer, media_type="image/jpeg")
        case Iterator():
            return StreamingResponse(answer, media_type="application/jsonl")
    return Response(msgspec.json.encode(answer), media_type="application/json")


def make_app(review: Review, token: str, port: int) -> Starlette:
    def report(request: Request) -> Response:
        review.session()
        review.updater.flush()
        return FileResponse(review.folder / REPORT)

    def refuse(status: int) -> Callable[[Request, Exception], Response]:
        return lambda _, error: PlainTextResponse(str(error), status)

    refusals = {StaleWrite: 409, FincountError: 400, msgspec.DecodeError: 400, IndexError: 404}
    return Starlette(
        routes=[
            Route("/", lambda _: FileResponse(_STATIC / "index.html", headers=_POLICY)),
            Route("/passage", lambda _: FileResponse(_STATIC / "passage.html", headers=_POLICY)),
            Route("/report", report),
            Mount("/static", StaticFiles(directory=_STATIC)),
            *(_route(review, address, act) for address, act in _API.items()),
        ],
        middleware=[Middleware(Guard, token=token, port=port)],
        exception_handlers={kind: refuse(status) for kind, status in refusals.items()},
    )


def serve(
    folder: Path, port: int, announce: Callable[[str], None], species: Sequence[str] = ()
) -> None:
    """Serve until interrupted. `announce` is given the address, which holds the token."""
    # Some Windows registries call scripts plain text, and browsers then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FincountError(f"port {port} cannot be used ({describe(error)})") from error
    with listener:
        review, token = Review(folder, species), secrets.token_urlsafe(24)
        # Without this, each small answer waits 40 ms for the last one's acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            make_app(review, token, port),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,  # A page that is playing would keep it waiting.
        )
        announce(f"http://127.0.0.1:{port}/?token={token}")
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            review.close()
