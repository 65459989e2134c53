"""The explorer's files. They hold nothing of a model, which the page asks the API for."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

ASSETS = "/explorer/"

_FOLDER = Path(__file__).parent / "explorer"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # Files of two releases must not be mixed.
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def add_explorer(app: FastAPI) -> None:
    page = (_FOLDER / "index.html").read_bytes()

    @app.get("/", include_in_schema=False)
    async def explorer() -> Response:
        return Response(page, headers=_HEADERS, media_type="text/html")

    app.mount(ASSETS.rstrip("/"), _Files(directory=_FOLDER))
