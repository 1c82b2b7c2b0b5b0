"""Who may ask: only this studio's own page, in the browser of whoever was given its address."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uieplug.studio.address import PageAddress

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' blob:; media-src blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, address: PageAddress) -> None:
        self.app, self.address = app, address
        self._is_ticket_spent = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._own_answer(scope) or self.app)(scope, receive, send_with_headers)

    def _own_answer(self, scope: Scope) -> Response | None:
        headers, address = Headers(scope=scope), self.address
        # Another name for 127.0.0.1 is how a web page would come to read our answers.
        if headers.getlist("host") != [address.host]:
            return _refusal(f"This studio answers only to the host {address.host}.")
        # Browsers name no origin when a page reads from its own.
        origins = headers.getlist("origin")
        if origins != [address.origin] and (origins or scope["method"] not in ("GET", "HEAD")):
            return _refusal("This studio answers only to its own page.")
        given = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if secrets.compare_digest(given, address.token.encode()):
            return None
        if not self._is_ticket_spent and secrets.compare_digest(given, address.ticket.encode()):
            self._is_ticket_spent = True
            return RedirectResponse(address.page, 303)
        return _refusal("Use the whole address that `uieplug studio` printed, with its token.")


def _refusal(reason: str) -> Response:
    return PlainTextResponse(reason, 403)
