"""The page's server, which answers only its own page on this machine."""

import logging
import math
import secrets
import socket
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Flask, Response, abort, request, send_file
from werkzeug.serving import BaseWSGIServer, make_server

from qmind_ros.errors import QmindError
from qmind_ros.viewer import contents
from qmind_ros.viewer.label_store import Conflict
from qmind_ros.viewer.pictures import Pictures
from qmind_ros.viewer.spans import Span
from qmind_ros.viewer.workspace import Workspace

HOST = "127.0.0.1"
_OWN_NAMES = (HOST, "localhost")  # on any port, so that ssh can forward it
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' blob: data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def open_server(workspace: Workspace, pictures: Pictures, port: int) -> tuple[BaseWSGIServer, str]:
    """The server, which has yet to serve, and the page's address."""
    token = secrets.token_urlsafe(24)
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = 2**16
    app.register_blueprint(_routes(workspace, pictures), url_prefix=f"/{token}")

    @app.before_request
    def admit() -> None:
        is_local = urlsplit(request.host_url).hostname in _OWN_NAMES
        is_own_page = request.origin in (None, f"http://{request.host}")
        given = request.path.split("/")[1].encode()
        if not (is_local and is_own_page and secrets.compare_digest(given, token.encode())):
            abort(403, "Open the address that `qmind view` printed.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(QmindError)
    def refuse(error: QmindError) -> tuple[dict[str, str], int]:
        return {"problem": str(error)}, 409 if isinstance(error, Conflict) else 400

    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # each request's line has the token
    try:
        with socket.create_server((HOST, port)) as listener:
            server = make_server(HOST, port, app, threaded=True, fd=listener.fileno())
            return server, f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
    except (OSError, OverflowError) as error:
        raise QmindError(f"Cannot listen on port {port}: {error}. Leave out --port.") from None


def _routes(workspace: Workspace, pictures: Pictures) -> Blueprint:
    routes = Blueprint("page", __name__)

    @routes.get("/")
    def page() -> Response:
        return send_file("static/index.html")

    @routes.get("/plotly.js")
    def plotting_library() -> Response:
        return send_file(str(files("plotly") / "package_data" / "plotly.min.js"))

    @routes.get("/bags/<int:number>/state")
    def state(number: int) -> dict[str, Any]:
        if number >= len(workspace.entries):
            abort(404)
        workspace.loader.looked_at = number
        return contents.state(workspace, number)

    @routes.get("/bags/<int:number>/outline")
    def outline(number: int) -> dict[str, Any]:
        return contents.outline(workspace, number)

    @routes.get("/bags/<int:number>/lines")
    def lines(number: int) -> dict[str, Any]:
        start, end = (_number(request.args, name) for name in ("start", "end"))
        return contents.lines(workspace, number, request.args["person"], start, end)

    @routes.get("/bags/<int:number>/moment")
    def moment(number: int) -> dict[str, Any]:
        time = _number(request.args, "time")
        return contents.moment(workspace, number, request.args["person"], time)

    @routes.get("/bags/<int:number>/picture")
    def picture(number: int) -> Response:
        workspace.opened(number)
        source, time = workspace.entries[number].source, _number(request.args, "time")
        jpeg = pictures.at(source, request.args["camera"], time)
        return Response(jpeg, 200 if jpeg else 204, mimetype="image/jpeg")

    @routes.get("/suggestions")
    def suggestions() -> dict[str, Any]:
        return contents.suggestions(workspace)

    @routes.post("/bags/<int:number>/labels")
    def edit(number: int) -> dict[str, Any]:
        given = _body()
        names = (str(given.get(name, "")) for name in ("intent", "person"))
        span = Span(_number(given, "start"), _number(given, "end"), next(names), next(names))
        workspace.edit(given.get("revision", -1), number, span, given.get("replaces"))
        return {}

    @routes.post("/<any(undo, redo):way>")
    def step(way: str) -> dict[str, Any]:
        number, span = workspace.step(_body().get("revision", -1), forwards=way == "redo")
        return {"bag": number, "span": span and contents.span(span)}

    @routes.post("/intents")
    def add_intent() -> dict[str, Any]:
        workspace.add_intent(str(_body().get("name", "")))
        return {}

    return routes


def _body() -> dict[str, Any]:
    return request.json if isinstance(request.json, dict) else abort(400)


def _number(given: Any, name: str) -> float:
    try:
        number = float(given[name])
    except (KeyError, TypeError, ValueError):
        number = math.nan
    if not abs(number) < 1e9:
        raise QmindError(f"`{name}` must be a number of seconds.")
    return number
