"""Self-contained HTML pages from the templates, styles and scripts in `assets/`."""

import base64
import hashlib
from collections.abc import Sequence
from typing import Any

import jinja2
from markupsafe import Markup

from mcmot.reporting.sharing import without_folders
from mcmot.reporting.wording import counted

_ASSETS = jinja2.PackageLoader("mcmot.reporting", "assets")
_TEMPLATES = jinja2.Environment(
    loader=_ASSETS, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters |= {"counted": counted, "without_folders": without_folders, "number": "{:,.0f}".format}
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def page(template: str, styles: Sequence[str], scripts: Sequence[str], **values: Any) -> bytes:
    """One file, whose policy lets no other script run. Values are escaped; scripts build the page from text alone."""
    style, script = ("\n".join(map(_asset, names)) for names in (styles, scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    html = _TEMPLATES.get_template(template).render(style=Markup(style), script=Markup(script), digest=digest, **values)
    return html.encode(errors="replace")


def _asset(name: str) -> str:
    text = _ASSETS.get_source(_TEMPLATES, name)[0].replace("\r\n", "\n")
    return f"/*\n{text}*/" if name.endswith("LICENSE.txt") else text
