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
from starlette.routing import Route

from uieplug.errors import UsageError, cause_of
from uieplug.plugin.documents import checked
from uieplug.studio import methods
from uieplug.studio.library import SourceFile
from uieplug.studio.pictures import Pictures
from uieplug.studio.request import RenderRequest
from uieplug.studio.studio import Studio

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


def routes(studio: Studio, stopping: threading.Event) -> list[Route]:
    loaded = methods.Methods()
    pictures = Pictures(loaded)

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
        endpoint = _about_a_file(studio, answer, asyncio.Semaphore(at_once), stopping)
        return Route(f"/files/{{id}}/{answer.__name__}", _explaining(endpoint))

    def news(request: Request) -> dict[str, Any]:
        since = request.query_params.get("since", "")
        return studio.news(int(since) if since.isdecimal() else 0)

    return [
        Route("/library", _reading(lambda _: studio.listing())),
        Route("/flags", _reading(lambda _: studio.flags())),
        Route("/methods", _reading(lambda _: methods.usable())),
        Route("/export", _reading(news)),
        Route("/edits", _reading(lambda _: studio.edits())),
        Route("/edits", _changing(studio.save), methods=["POST"]),
        Route("/export", _changing(studio.export), methods=["POST"]),
        Route("/export/cancel", _changing(studio.cancel), methods=["POST"]),
        Route("/export/resume", _changing(studio.resume), methods=["POST"]),
        Route("/export/replace", _changing(studio.replace_kept), methods=["POST"]),
        about(thumbnail, os.cpu_count() or 1),
        about(picture, 2),
        about(neutral, 1),
        about(preview, 1),  # a clip's job sets and restores the process's number of threads
        about(lut, 1),
        *map(_of_the_page, (path for path in PAGE.rglob("*") if path.suffix in TYPES)),
    ]


def _of_the_page(path: Path) -> Route:
    async def endpoint(_: Request) -> Response:
        return Response(path.read_bytes(), media_type=TYPES[path.suffix])

    return Route(f"/{path.relative_to(PAGE).as_posix()}".removesuffix("index.html"), endpoint)


def _reading(read: Callable[[Request], object]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return _json(await run_in_threadpool(read, request))

    return _explaining(endpoint)


def _changing(change: Callable[[object], object]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return _json(await run_in_threadpool(change, _parsed(await request.body())))

    return _explaining(endpoint)


def _about_a_file(
    studio: Studio, answer: Answer, turn: asyncio.Semaphore, stopping: threading.Event
) -> Endpoint:
    """Requests take turns, and one that the page has given up meanwhile costs nothing."""

    async def endpoint(request: Request) -> Response:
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
