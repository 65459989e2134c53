"""Reloading several workers as one: all load the new models, and then all swap or none does."""

import asyncio
import fcntl
import os
import socket
from asyncio import StreamReader, StreamWriter
from contextlib import AsyncExitStack, closing, suppress

import orjson

from linkcast.errors import ReloadError
from linkcast.serving.loading import Models
from linkcast.serving.reloading import Registry, cause_of
from linkcast.serving.settings import ServeSettings
from linkcast.serving.workspace import Workspace


class TeamRegistry(Registry):
    """The worker that is asked leads. It talks to every worker, itself too, over Unix sockets."""

    def __init__(self, settings: ServeSettings, workspace: Workspace) -> None:
        self._workspace, self._listener = workspace, socket.socket(socket.AF_UNIX)
        super().__init__(settings)

    async def start(self) -> None:
        self._server = await asyncio.start_unix_server(self._follow, sock=self._listener)

    def _first_models(self) -> Models:
        """Those that the others serve, whatever the served paths hold by now."""
        workspace = self._workspace
        lock = workspace.lock(fcntl.LOCK_SH)
        try:
            path = workspace.folder / f"{os.getpid()}.sock"
            path.unlink(missing_ok=True)
            self._listener.bind(str(path))
            self._listener.listen()
            return self._loader.load(workspace.paths(workspace.served), {})
        finally:
            os.close(lock)

    async def _swap(self) -> None:
        workspace = self._workspace
        async with AsyncExitStack() as stack:
            stack.callback(os.close, await asyncio.to_thread(workspace.lock, fcntl.LOCK_EX))
            stack.push_async_callback(asyncio.to_thread, workspace.remove_other_copies)
            copy = await asyncio.to_thread(workspace.new_copy)
            readers = []
            for path in workspace.folder.glob("*.sock"):
                try:
                    reader, writer = await asyncio.open_unix_connection(path)
                except ConnectionRefusedError:
                    path.unlink()  # Its worker died.
                    continue
                stack.push_async_callback(_finish, reader, writer)
                writer.write(f"{copy}\n".encode())
                readers.append(reader)
            for reply in [await reader.readline() for reader in readers]:
                if cause := orjson.loads(reply) if reply else "A worker died while loading.":
                    raise ReloadError(cause)
            workspace.serve(copy)

    async def _follow(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer):
            copy, cause = (await reader.readline()).decode().strip(), ""
            try:
                paths = self._workspace.paths(copy)
                models = await asyncio.to_thread(self._loader.load, paths, self.models)
            except Exception as error:
                cause = cause_of(error)[:10_000]
            with suppress(OSError):
                writer.write(orjson.dumps(cause) + b"\n")
                await reader.read()
            # The link decides, so the workers agree even if the leader died just now.
            if self._workspace.served == copy:
                self.models = models


async def _finish(reader: StreamReader, writer: StreamWriter) -> None:
    """Tell a worker that the decision is made, and wait until it has acted on it."""
    with closing(writer), suppress(OSError, RuntimeError):
        writer.write_eof()
        await reader.read()
