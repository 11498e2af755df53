"""The web application: the page, what it reads, and the edits that it sends."""

import io
import secrets
from importlib import resources
from typing import Annotated, Any

import msgspec
from flask import Blueprint, Flask, Response, abort, current_app, request, send_file
from werkzeug.exceptions import HTTPException

from owcd.errors import OwcdError
from owcd.pages import assemble
from owcd.photos.class_names import NO_LABEL_WORDS
from owcd.photos.images import UnreadableImage
from owcd.photos.name_lists import LONGEST_NAME, tidy_names
from owcd.review.guard import guard
from owcd.review.session import Origin, Session
from owcd.review.tokens import Access

Json = dict[str, Any]
Name = Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)]
_SCRIPTS = (
    *("link.js", "dialogs.js", "saving.js", "pictures.js", "names.js", "shortcuts.js"),
    *("tally.js", "card.js", "asker.js", "questions.js", "progress.js"),
    *("grid.js", "sheet.js", "guesses.js", "classes.js", "audit.js", "files.js", "main.js"),
)
routes = Blueprint("review", __name__)


def create_app(session: Session, access: Access) -> Flask:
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
            "hasMoreToShow": table.catalogue.has_parts,
            "isSurvey": table.catalogue.occasions.are_of_a_survey,
            "noLabelWords": NO_LABEL_WORDS,
            "secret": access.secret,
            "port": access.port,
        },
        nonce=guard(app, access.token, access.run),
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
        "arrivals": chores.arrivals,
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
            content = screens.audit(batch)
        case "overview":
            progress = _session().project.review.progress_since(_session().start)
            content = {**screens.overview(batch), "progress": progress}
        case _:
            content = getattr(screens, screen)(batch, request.args.get("first", ""))
    return {**content, "revision": screens.table.ledger.revision}


@routes.get("/photos/<photo_id>/<any(small, large, whole):size>")
def picture(photo_id: str, size: str) -> Response:
    content = _session().project.review.picture(photo_id, size)
    headers = {"Cache-Control": "private, max-age=86400, immutable"}
    return Response(
        content,
        mimetype="image/webp" if content.startswith(b"RIFF") else "image/jpeg",
        headers=headers,
    )


@routes.get("/files/<name>")
def download(name: str) -> Response:
    project, chores = _session().project, _session().chores
    if name in ("report.html", "summary.json"):
        chores.start("write_report").result()
        content = (project.folder / name).read_bytes()
    elif name in ("counts.csv", "labels.csv", "predictions.csv"):
        if name == "predictions.csv":
            chores.start("refit").result()
        content = project.review.download(name, request.args.get("batch", type=int))
    else:
        abort(404, "There is no such file.")
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


@routes.post("/api/<path:action>")
def edit(action: str) -> Json:
    session, origin = _session(), Origin(tab=_field("tab", str), since=_field("since", int))
    project, chores = session.project, session.chores
    # A label without a basis answers the audit, from which the model must not learn yet.
    is_blind = action.startswith("audit/") or (action == "label" and not _field("basis", str))
    with session.edit(origin, refit=not is_blind) as reply:
        if is_blind and _field("audit", int) != project.screens().audit_entry:
            raise OwcdError("Another tab has begun another audit. Look at that one first.")
        match action:
            case "label" | "split":
                paths = _field("paths", list[str])
                name = _field("name", Name | None) if action == "label" else None
                reply["taken"] = taken = session.taken_elsewhere(paths, name, origin)
                free = sorted({*paths} - {*taken})
                if action == "label":
                    project.label(free, name, _field("basis", str))
                elif free:
                    reply["group"] = project.split(free, _field("discard", bool))
            case "count":
                others = _field("others", dict[Name, int])
                project.count(_field("path", str), _field("individuals", int), others)
            case "rename":
                project.rename(_field("key", str), _field("name", Name))
            case "discard":
                project.discard_all(_field("key", str), _field("discard", bool))
            case "undo":
                project.undo(_field("entry", int))
            case "audit/start" if chores.is_busy or chores.trouble:
                raise OwcdError("The model has not yet learned your last answers. Wait for that.")
            case "audit/start":
                size, batch = _field("size", int), _field("batch", int | None)
                project.start_audit(size, seed=secrets.randbits(32), batch=batch)
            case "audit/extend":
                project.extend_audit(_field("size", int))
            case "audit/end":
                project.end_audit()
            case "refit" | "add_photos":
                chores.start(action)
            case "guess":
                chores.start("guess_names", tidy_names(_field("names", str).splitlines()))
            case _:
                abort(404, "There is no such edit.")
    return reply


def _session() -> Session:
    return current_app.extensions["session"]


def _field(name: str, kind: Any) -> Any:
    try:
        return msgspec.convert(request.get_json()[name], kind)
    except (KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        abort(400, f"The request has no proper '{name}': {error}.")
