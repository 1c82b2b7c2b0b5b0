"""The studio's addresses, below its token."""

import asyncio
import json
import os
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route

from uieplug.errors import UsageError, cause_of
from uieplug.plugin.documents import checked
from uieplug.studio import methods
from uieplug.studio.choices import by_name
from uieplug.studio.library import SourceFile
from uieplug.studio.pictures import Pictures
from uieplug.studio.request import RenderRequest
from uieplug.studio.studio import Studio
from uieplug.studio.trips import Trips

PAGE = Path(__file__).parent / "page"
# Windows's own table may call a script plain text, which a browser will not run.
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

Endpoint = Callable[[Request], Awaitable[Response]]
Check = Callable[[], None]
Answer = Callable[[SourceFile, RenderRequest, Check], Response]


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
    loaded = methods.Methods()
    pictures = Pictures(loaded)

    def studio_of(request: Request) -> Studio:
        return trips.get(request.path_params.get("trip"))

    def thumbnail(source: SourceFile, asked: RenderRequest, _: Check) -> Response:
        return Response(pictures.thumbnail(source, asked), media_type="image/jpeg")

    def picture(source: SourceFile, asked: RenderRequest, _: Check) -> Response:
        jpeg, facts = pictures.picture(source, asked)
        return Response(jpeg, 200, {"Picture-Facts": json.dumps(facts)}, "image/jpeg")

    def neutral(source: SourceFile, asked: RenderRequest, _: Check) -> Response:
        return _json(pictures.neutral(source, asked).to_dict())

    def preview(source: SourceFile, asked: RenderRequest, check: Check) -> Response:
        from uieplug.studio import clips  # PyAV takes a moment to import

        return Response(clips.preview(source, asked, loaded, check), media_type="video/mp4")

    def lut(source: SourceFile, asked: RenderRequest, check: Check) -> Response:
        from uieplug.studio import clips

        return Response(clips.lut(source, asked, loaded, check), media_type="text/plain")

    def about(answer: Answer, at_once: int) -> Route:
        endpoint = _about_a_file(studio_of, answer, asyncio.Semaphore(at_once), stopping)
        return Route(f"/files/{{id}}/{answer.__name__}", _explaining(endpoint))

    def get(path: str, read: Callable[[Studio], object]) -> Route:
        return Route(path, _reading(lambda request: read(studio_of(request))))

    def post(path: str, change: Callable[[Studio, object], object]) -> Route:
        endpoint = _changing(lambda request, message: change(studio_of(request), message))
        return Route(path, endpoint, methods=["POST"])

    def news(request: Request) -> dict[str, Any]:
        since = request.query_params.get("since", "")
        return studio_of(request).news(int(since) if since.isdecimal() else 0)

    return [
        get("/library", lambda studio: studio.listing() | {"has_start": bool(trips.places)}),
        get("/flags", Studio.flags),
        get("/methods", lambda _: methods.usable()),
        Route("/export", _reading(news)),
        get("/edits", Studio.edits),
        post("/edits", Studio.save),
        post("/export", Studio.export),
        post("/export/cancel", Studio.cancel),
        post("/export/resume", Studio.resume),
        post("/export/replace", Studio.replace_kept),
        post("/reveal", Studio.reveal),
        about(thumbnail, os.cpu_count() or 1),
        about(picture, 2),
        about(neutral, 1),
        about(preview, 1),  # a clip's job sets and restores the process's number of threads
        about(lut, 1),
    ]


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
            return answer(studio.library.source(item), asked, check)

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
            cause = cause_of(error).encode(errors="replace")
            return Response(
                cause, 400 if isinstance(error, UsageError) else 422, None, "text/plain"
            )

    return explained


def _parsed(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError("the request is not JSON") from error


def _json(content: object) -> Response:
    """In ASCII, which can also hold a file name that is not valid Unicode."""
    return Response(json.dumps(content), media_type="application/json")
