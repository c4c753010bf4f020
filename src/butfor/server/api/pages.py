"""The built web app. Its router reads the address, so every page is the same file.

These files hold no data and need no key: they are also the sign-in page.
"""

from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

NO_SUCH_API_ROUTE = "There is no such route. /api/v1/openapi.json lists them."


class Pages(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=Path(__file__).with_name("static"), check_dir=False)

    async def get_response(self, path: str, scope: Scope) -> Response:
        if scope["method"] not in ("GET", "HEAD") and not path.startswith("api/"):
            is_export = "protobuf" in Headers(scope=scope).get("content-type", "") or "v1/" in path
            raise HTTPException(404, "There is no such route." + " Traces go to /v1/traces." * is_export)
        if path.startswith("api/"):
            raise HTTPException(404, NO_SUCH_API_ROUTE)
        try:
            response = await super().get_response(path, scope)
        except HTTPException:
            if path.startswith("assets/"):
                raise
            response = await super().get_response("index.html", scope)
        # An asset's name holds a hash of its content.
        is_asset = path.startswith("assets/")
        response.headers["Cache-Control"] = "max-age=31536000, immutable" if is_asset else "no-cache"
        return response
