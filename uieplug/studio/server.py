"""Serving a studio until it is told to stop."""

import os
import socket
import threading
from types import FrameType

import uvicorn
from starlette.routing import Mount, Router

from uieplug.studio.address import PageAddress
from uieplug.studio.guard import Guard
from uieplug.studio.routes import routes
from uieplug.studio.trips import Trips

SECONDS_TO_FINISH = 1.5
IDLE_TICKS = 36_000  # an hour, of which none passes while the computer sleeps


class Server(uvicorn.Server):
    """One that `is_unseen` has no terminal to be ended from, so it ends once no page uses it."""

    def __init__(self, trips: Trips, address: PageAddress, is_unseen: bool = False) -> None:
        self._trips, self._stopping, self._is_unseen = trips, threading.Event(), is_unseen
        self._requests = self._idle_ticks = 0
        app = Router([Mount(f"/{address.token}", routes=routes(trips, self._stopping))])
        config = uvicorn.Config(
            Guard(app, address),
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            proxy_headers=False,
            server_header=False,
        )
        super().__init__(config)

    def serve_on(self, listener: socket.socket) -> None:
        try:
            self.run([listener])
        finally:
            self._trips.close()

    async def on_tick(self, counter: int) -> bool:
        requests = self.server_state.total_requests
        is_used = requests != self._requests or self._trips.is_exporting
        self._requests, self._idle_ticks = requests, 0 if is_used else self._idle_ticks + 1
        if self._is_unseen and self._idle_ticks > IDLE_TICKS:
            self._stopping.set()
        self.should_exit = self._stopping.is_set()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        finished = threading.Event()
        threading.Thread(target=self._leave_unless, args=[finished], daemon=True).start()
        await super().shutdown(sockets)
        finished.set()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Ctrl-C is how a studio is meant to end, so the signal is not raised again afterwards."""
        self._stopping.set()

    def _leave_unless(self, finished: threading.Event) -> None:
        """Nothing can interrupt a method, and the picture that it works on is no longer wanted."""
        self._trips.close()
        if not finished.wait(SECONDS_TO_FINISH):
            os._exit(0)
