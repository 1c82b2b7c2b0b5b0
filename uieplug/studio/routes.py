"""The studio's addresses, below its token."""

import asyncio
import json
import os
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route

from uieplug.errors import FileError, UsageError, cause_of
from uieplug.plugin.documents import checked
from uieplug.studio import methods
from uieplug.studio.causes import plain
from uieplug.studio.choices import by_name
from uieplug.studio.request import RenderRequest
from uieplug.studio.studio import Studio
from uieplug.studio.trips import Trips
from uieplug.studio.views import FileRequest, Views

PAGE = Path(__file__).parent / "page"
# Windows's own table may call a script plain text, which a browser will not run.
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

Endpoint = Callable[[Request], Awaitable[Response]]
Answer = Callable[[FileRequest], Response]


class Unwanted(BaseException):
    """Ends work that nobody waits for any more. It is no file's failure."""


def routes(trips: Trips, stopping: threading.Event) -> list[BaseRoute]:
    """A studio's one trip is at the top. With a start page there, each trip lies below it."""

    def end(_: Request, message: object) -> bool:
        """While an export runs, only once the user has agreed."""
        if by_name(message).get("anyway") or not trips.is_exporting:
            stopping.set()
        return stopping.is_set()

    common = [
        Route("/quit", _changing(end), methods=["POST"]),
        *(_file(f"/{path.relative_to(PAGE).as_posix()}", path) for path in _page_files()),
    ]
    of_a_trip = [_file("/", PAGE / "index.html"), *_trip_routes(trips, stopping), *common]
    if not (places := trips.places):
        return [*of_a_trip]

    def folder(request: Request) -> object:
        return places.folder(request.path_params["id"], request.query_params.get("results"))

    def open_trip(_: Request, message: object) -> str:
        return f"trips/{trips.open(*places.choose(message))}/"

    return [
        _file("/", PAGE / "start.html"),
        Route("/places", _reading(lambda _: places.overview())),
        Route("/places/{id}", _reading(folder)),
        Route("/trips", _changing(open_trip), methods=["POST"]),
        Mount("/trips/{trip}", routes=of_a_trip),
        *common,
    ]


def _trip_routes(trips: Trips, stopping: threading.Event) -> list[Route]:
    views = Views(trips.methods)

    def studio_of(request: Request) -> Studio:
        studio = trips.get(request.path_params.get("trip"))
        request.state.folders = studio.library.root, studio.library.out  # for any error's words
        return studio

    def picture(request: FileRequest) -> Response:
        jpeg, facts = views.picture(request)
        return Response(jpeg, 200, {"Picture-Facts": json.dumps(facts)}, "image/jpeg")

    def about(name: str, answer: Answer, at_once: int) -> Route:
        endpoint = _about_a_file(studio_of, answer, asyncio.Semaphore(at_once), stopping)
        return Route(f"/files/{{id}}/{name}", _explaining(endpoint))

    def get(path: str, read: Callable[[Studio], object]) -> Route:
        return Route(path, _reading(lambda request: read(studio_of(request))))

    def post(path: str, change: Callable[[Studio, object], object]) -> Route:
        endpoint = _changing(lambda request, message: change(studio_of(request), message))
        return Route(path, endpoint, methods=["POST"])

    return [
        get("/library", lambda studio: studio.listing() | {"has_start": bool(trips.places)}),
        get("/files", Studio.files),
        get("/news", lambda studio: studio.news(is_idle=False)),
        get("/news/idle", lambda studio: studio.news(is_idle=True)),
        get("/methods", lambda _: methods.others()),
        post("/edits", Studio.save),
        post("/folders", Studio.set_steadiness),
        post("/export", Studio.export),
        post("/export/cancel", Studio.cancel),
        post("/export/resume", Studio.resume),
        post("/export/replace", Studio.replace_kept),
        post("/export/keep", Studio.keep_earlier),
        post("/export/dismiss", Studio.dismiss),
        post("/reveal", Studio.reveal),
        about("thumbnail", _as("image/jpeg", views.thumbnail), os.cpu_count() or 1),
        about("picture", picture, 3),  # one may be read ahead, and one be no longer wanted
        about("neutral", lambda request: _json(views.neutral(request)), 1),
        # A clip's job sets and restores the process's number of threads.
        about("preview", _as("video/mp4", views.preview), 1),
        about("lut", _as("text/plain", views.lut), 1),
        about("lut-errors", lambda request: _json(views.lut_errors(request)), 1),
    ]


def _as(media_type: str, make: Callable[[FileRequest], bytes]) -> Answer:
    return lambda request: Response(make(request), media_type=media_type)


def _page_files() -> list[Path]:
    return [path for path in PAGE.rglob("*") if path.suffix in TYPES and path.suffix != ".html"]


def _file(address: str, path: Path) -> Route:
    async def endpoint(_: Request) -> Response:
        return Response(path.read_bytes(), media_type=TYPES[path.suffix])

    return Route(address, endpoint)


def _reading(read: Callable[[Request], object]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return _json(await run_in_threadpool(read, request))

    return _explaining(endpoint)


def _changing(change: Callable[[Request, object], object]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return _json(await run_in_threadpool(change, request, _parsed(await request.body())))

    return _explaining(endpoint)


def _about_a_file(
    studio_of: Callable[[Request], Studio],
    answer: Answer,
    turn: asyncio.Semaphore,
    stopping: threading.Event,
) -> Endpoint:
    """Requests take turns, and one that the page has given up meanwhile costs nothing."""

    async def endpoint(request: Request) -> Response:
        studio = studio_of(request)
        item = studio.library[request.path_params["id"]]
        asked = checked(_parsed(request.query_params.get("q", "{}")), RenderRequest, "the request")
        departure = asyncio.create_task(_departure(request))

        def check() -> None:
            if departure.done() or stopping.is_set():
                raise Unwanted

        def work() -> Response:
            check()
            try:
                source = studio.library.source(item)
                response = answer(FileRequest(source, asked, studio.steady.fit_of(item), check))
            except (FileError, OSError):
                studio.checks.doubt(item)
                raise
            if not item.is_clip:  # of which only a part has been read
                studio.checks.passed(item, source)
            return response

        try:
            async with turn:
                return await run_in_threadpool(work)
        finally:
            departure.cancel()

    return endpoint


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _explaining(endpoint: Endpoint) -> Endpoint:
    async def explained(request: Request) -> Response:
        try:
            return await endpoint(request)
        except (Unwanted, ClientDisconnect):
            return Response("the studio is stopping", 503, media_type="text/plain")
        except Exception as error:  # one odd file must not end in a traceback
            cause = plain(cause_of(error), *getattr(request.state, "folders", ()))
            status = 400 if isinstance(error, UsageError) else 422
            return Response(cause.encode(errors="replace"), status, None, "text/plain")

    return explained


def _parsed(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError("the request is not JSON") from error


def _json(content: object) -> Response:
    """In ASCII, which can also hold a file name that is not valid Unicode."""
    return Response(json.dumps(content), media_type="application/json")
