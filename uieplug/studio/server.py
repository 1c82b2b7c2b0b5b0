"""Serving a studio until it is told to stop."""

import socket
import threading
from types import FrameType

import uvicorn
from starlette.routing import Mount, Router

from uieplug.studio.address import PageAddress
from uieplug.studio.guard import Guard
from uieplug.studio.routes import routes
from uieplug.studio.studio import Studio


class Server(uvicorn.Server):
    def __init__(self, studio: Studio, address: PageAddress) -> None:
        self.studio, self._stopping = studio, threading.Event()
        app = Router([Mount(f"/{address.token}", routes=routes(studio, self._stopping))])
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
            self.studio.close()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Ctrl-C is how a studio is meant to end, so the signal is not raised again afterwards."""
        self.force_exit, self.should_exit = self.should_exit, True
        self._stopping.set()
