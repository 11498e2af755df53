"""Let in only the user's own page, and not other users of the machine or other sites."""

import secrets

from flask import Flask, Response, abort, request

MAX_REQUEST_BYTES = 64 * 2**20


def guard(app: Flask, token: str, run: str) -> str:
    """Refuse every request without the ``token``. Return the nonce that the page's script needs.

    Each response names the ``run``, from which a page of an earlier one can work out the token.
    """
    nonce = secrets.token_urlsafe(16)
    # A site can point its own name at 127.0.0.1, and only the Host header gives that away.
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES
    )

    @app.before_request
    def check() -> None:
        own_origin = f"http://{request.host}"
        if request.headers.get("Origin", own_origin) != own_origin:
            abort(403, "This request comes from another site.")
        # It is no cookie, since browsers send those to every port of a host.
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that `owcd review` printed. It changes on each run.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers.update(
            {
                "Content-Security-Policy": (
                    f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; "
                    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; "
                    "form-action 'none'; frame-ancestors 'none'"
                ),
                "Cross-Origin-Resource-Policy": "same-origin",
                "Owcd-Run": run,
                "Referrer-Policy": "same-origin",
                "X-Content-Type-Options": "nosniff",
            }
        )
        return response

    return nonce
