"""The web application: the page, what it reads, and the edits that it sends."""

import io
import secrets
from importlib import resources
from typing import Any

from flask import Blueprint, Flask, Response, abort, current_app, request, send_file
from werkzeug.exceptions import HTTPException

from owcd.discovery.counts import count_table, label_table
from owcd.discovery.edits import BASES
from owcd.discovery.jobs import Task
from owcd.discovery.page import assemble
from owcd.discovery.standing import Standing
from owcd.errors import OwcdError
from owcd.fileio.tables import encode_csv
from owcd.photos.images import UnreadableImage
from owcd.photos.name_lists import LONGEST_NAME, tidy_names
from owcd.review import views
from owcd.review.guard import guard
from owcd.review.pictures import large_picture, small_picture
from owcd.review.session import Origin, Session
from owcd.review.views import Json

_SCRIPTS = (
    *("link.js", "pictures.js", "names.js", "asker.js", "questions.js"),
    *("grid.js", "sheet.js", "guesses.js", "classes.js", "audit.js", "files.js", "main.js"),
)
_TABLES = {"counts.csv": count_table, "labels.csv": label_table}
_FILES = {
    "predictions.csv": Task.WRITE_PREDICTIONS,
    "report.html": Task.WRITE_REPORT,
    "summary.json": Task.WRITE_REPORT,
}
routes = Blueprint("review", __name__)


def create_app(session: Session, token: str) -> Flask:
    app, images = Flask(__name__, static_folder=None), session.project.images.resolve()
    memory = session.project.standing().memory
    page = assemble(
        resources.files("owcd.review.page"),
        name="review",
        scripts=_SCRIPTS,
        data={
            "title": images.name,
            "images": str(images),
            "keepCase": memory.keep_case,
            "hasBoxes": bool(memory.boxes),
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
    standing, batch = _session().project.standing(), request.args.get("batch", type=int)
    match screen:
        case "overview":
            content = views.overview(standing, batch)
        case "questions":
            content = views.questions(standing, batch)
        case "doubts":
            content = views.doubts(standing, batch)
        case "pile":
            content = views.pile(standing, request.args["key"], "given" in request.args, batch)
        case "similar":
            content = views.similar(standing, _row(standing, request.args["id"]), batch)
        case _:
            content = views.audit(standing)
    return {**content, "revision": standing.said.revision}


@routes.get("/photos/<photo_id>/<any(small, large):size>")
def picture(photo_id: str, size: str) -> Response:
    project = _session().project
    standing = project.standing()
    photo = standing.sorting.photo(_row(standing, photo_id))
    content = (small_picture if size == "small" else large_picture)(project.images, photo)
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(content, mimetype="image/jpeg", headers=headers)


@routes.get("/files/<name>")
def download(name: str) -> Response:
    session = _session()
    if name in _TABLES:
        table = _TABLES[name](session.project.standing(), request.args.get("batch", type=int))
        content = encode_csv(*table)
    elif name in _FILES:
        session.chores.start(_FILES[name]).result()
        content = (session.project.folder / name).read_bytes()
    else:
        abort(404, "There is no such file.")
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


@routes.post("/api/label")
def label() -> Json:
    """A label without a basis answers the audit, from which the model must not learn yet."""
    session, origin, basis = _session(), _origin(), _field("basis", str)
    paths, name = _paths(), None if _field("name", str | None) is None else _name()
    with session.edit(origin, refit=basis in BASES) as reply:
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
        session.chores.start(Task[task.upper()])
    return {}


@routes.post("/api/guess")
def guess_names() -> Json:
    session, names = _session(), tidy_names(_field("names", str).splitlines())
    with session.edit(_origin(), refit=False):
        session.chores.start(Task.GUESS_NAMES, names)
    return {}


def _session() -> Session:
    return current_app.extensions["session"]


def _row(standing: Standing, photo_id: str) -> int:
    if photo_id not in standing.sorting.row_of_id:
        abort(404, "This project has no such photo.")
    return standing.sorting.row_of_id[photo_id]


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
