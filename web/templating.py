"""Renders the Jinja templates in the browser's language."""

import json
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from fastapi.templating import Jinja2Templates

_DIRECTORY = Path(__file__).parent
_templates = Jinja2Templates(_DIRECTORY / "templates")

TRANSLATIONS: dict[str, dict[str, str]] = {"en": {}} | {
    path.stem.removeprefix("messages."): json.loads(path.read_bytes())
    for path in _DIRECTORY.glob("messages.*.json")
}
"""By language, then by English message."""


def render_page(request: Request, name: str, status_code: int = 200, **context: Any) -> Response:
    """Render the template `name`, without its extension, with the variables in `context`."""
    language = select_language(request.headers.get("accept-language", ""))
    messages = TRANSLATIONS[language]
    context |= {
        "page": name,
        "language": language,
        "messages": messages,
        "translate": lambda message: messages.get(message, message),
        "has_session": name != "login" and bool(request.app.state.services.token),
    }
    return _templates.TemplateResponse(request, f"{name}.html", context, status_code)


def select_language(accept_language: str) -> str:
    """Return the first translated language of the header, which browsers sort by preference."""
    tags = (item.partition(";")[0].strip().lower() for item in accept_language.split(","))
    languages = (tag.partition("-")[0] for tag in tags)
    return next((language for language in languages if language in TRANSLATIONS), "en")
