"""The web application: the page, what it reads, and the edits that it sends."""

import io
import secrets
from importlib import resources
from typing import Any

from flask import Blueprint, Flask, Response, abort, current_app, request, send_file
from werkzeug.exceptions import HTTPException

from owcd.errors import OwcdError
from owcd.pages import assemble
from owcd.photos.images import UnreadableImage
from owcd.photos.name_lists import LONGEST_NAME, tidy_names
from owcd.review.guard import guard
from owcd.review.session import Origin, Session

Json = dict[str, Any]
_SCRIPTS = (
    *("link.js", "pictures.js", "names.js", "asker.js", "questions.js"),
    *("grid.js", "sheet.js", "guesses.js", "classes.js", "audit.js", "files.js", "main.js"),
)
routes = Blueprint("review", __name__)


def create_app(session: Session, token: str) -> Flask:
    app, images = Flask(__name__, static_folder=None), session.project.images.resolve()
    table = session.project.table
    page = assemble(
        resources.files("owcd.review.page"),
        name="review",
        scripts=_SCRIPTS,
        data={
            "title": images.name,
            "images": str(images),
            "keepCase": table.settings.keep_case,
            "hasBoxes": bool(table.catalogue.boxes),
        },
        nonce=guard(app, token),
    )
    app.extensions["session"] = session
    app.add_url_rule("/", "page", lambda: page)
    app.register_blueprint(routes)
    return app


@routes.app_errorhandler(OwcdError)
@routes.app_errorhandler(OSError)
def refuse(error: Exception) -> Response:
    status = 404 if isinstance(error, UnreadableImage) else 409
    return Response(str(error).encode(errors="replace"), status, mimetype="text/plain")


@routes.app_errorhandler(HTTPException)
def refuse_request(error: HTTPException) -> Response:
    return Response(error.description, error.code, mimetype="text/plain")


@routes.get("/api/pulse")
def pulse() -> Json:
    chores = _session().chores
    return {
        "revision": _session().project.revision,
        "step": chores.step if chores.is_busy else "",
        "adding": chores.is_adding,
        "fits": chores.fits,
        "news": chores.news,
        "trouble": chores.trouble,
        "guesses": chores.guesses,
    }


@routes.get("/api/<any(overview, questions, doubts, pile, similar, audit):screen>")
def read(screen: str) -> Json:
    screens, batch = _session().project.screens(), request.args.get("batch", type=int)
    match screen:
        case "pile":
            content = screens.pile(request.args["key"], "given" in request.args, batch)
        case "similar":
            content = screens.similar(request.args["id"], batch)
        case "audit":
            content = screens.audit()
        case _:
            content = getattr(screens, screen)(batch)
    return {**content, "revision": screens.table.ledger.revision}


@routes.get("/photos/<photo_id>/<any(small, large):size>")
def picture(photo_id: str, size: str) -> Response:
    content = _session().project.picture(photo_id, is_large=size == "large")
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(content, mimetype="image/jpeg", headers=headers)


@routes.get("/files/<any('counts.csv', 'labels.csv', 'predictions.csv'):name>")
def download_table(name: str) -> Response:
    session = _session()
    if name != "labels.csv" and not session.chores.is_adding:
        session.chores.start("refit").result()
    content = session.project.download(name, request.args.get("batch", type=int))
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


@routes.get("/files/<any('report.html', 'summary.json'):name>")
def download_report(name: str) -> Response:
    _session().chores.start("write_report").result()
    content = (_session().project.folder / name).read_bytes()
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


@routes.post("/api/label")
def label() -> Json:
    """A label without a basis answers the audit, from which the model must not learn yet."""
    session, origin, basis = _session(), _origin(), _field("basis", str)
    paths, name = _paths(), None if _field("name", str | None) is None else _name()
    with session.edit(origin, refit=bool(basis)) as reply:
        taken = session.taken_elsewhere(paths, name, origin)
        session.project.label([path for path in paths if path not in taken], name, basis)
    return {**reply, "taken": sorted(taken)}


@routes.post("/api/split")
def split() -> Json:
    session, origin, paths = _session(), _origin(), _paths()
    with session.edit(origin) as reply:
        taken = session.taken_elsewhere(paths, None, origin)
        if free := [path for path in paths if path not in taken]:
            reply["group"] = session.project.split(free, _field("discard", bool))
    return {**reply, "taken": sorted(taken)}


@routes.post("/api/rename")
def rename() -> Json:
    with _session().edit(_origin()) as reply:
        _session().project.rename(_field("key", str), _name())
    return reply


@routes.post("/api/discard")
def discard() -> Json:
    with _session().edit(_origin()) as reply:
        _session().project.discard_all(_field("key", str), _field("discard", bool))
    return reply


@routes.post("/api/undo")
def undo() -> Json:
    with _session().edit(_origin()) as reply:
        _session().project.undo(_field("entry", int))
    return reply


@routes.post("/api/audit/<any(start, extend, end):step>")
def change_audit(step: str) -> Json:
    session = _session()
    with session.edit(_origin(), refit=False):
        if step == "start":
            if session.chores.is_busy or session.chores.trouble:
                raise OwcdError("The model has not yet learned your last answers. Wait for that.")
            size, batch = _field("size", int), _field("batch", int | None)
            session.project.start_audit(size, seed=secrets.randbits(32), batch=batch)
        elif step == "extend":
            session.project.extend_audit(_field("size", int))
        else:
            session.project.end_audit()
    return {}


@routes.post("/api/<any(refit, add_photos):task>")
def start_task(task: str) -> Json:
    session = _session()
    with session.edit(_origin(), refit=False):
        session.chores.start(task)
    return {}


@routes.post("/api/guess")
def guess_names() -> Json:
    session, names = _session(), tidy_names(_field("names", str).splitlines())
    with session.edit(_origin(), refit=False):
        session.chores.start("guess_names", names)
    return {}


def _session() -> Session:
    return current_app.extensions["session"]


def _field(name: str, kind: Any) -> Any:
    try:
        body = request.get_json()
    except RecursionError:
        abort(400, "The request is nested too deeply.")
    if not isinstance(body, dict) or name not in body or not isinstance(body[name], kind):
        abort(400, f"The request has no proper '{name}'.")
    return body[name]


def _origin() -> Origin:
    return Origin(tab=_field("tab", str), since=_field("since", int))


def _paths() -> list[str]:
    if not all(isinstance(path, str) for path in _field("paths", list)):
        abort(400, "The request has no proper 'paths'.")
    return _field("paths", list)


def _name() -> str:
    if len(name := _field("name", str)) > LONGEST_NAME:
        raise OwcdError(f"A name has at most {LONGEST_NAME} characters.")
    return name
