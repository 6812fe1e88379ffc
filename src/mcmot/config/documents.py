"""Reading a YAML file into validated settings, with messages in the user's terms."""

import difflib
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from mcmot.errors import McmotError
from mcmot.io.locations import Location

MAX_BYTES = 2_000_000
MAX_DEPTH = 16
MAX_VALUES = 500_000
_TEXT = "tag:yaml.org,2002:str"

Model = TypeVar("Model", bound=BaseModel)


def read_yaml(file: Location) -> dict[str, Any]:
    """A YAML mapping whose keys stay as typed, so that camera 007 is not the number 7."""
    if (file.info().size or 0) > MAX_BYTES:
        raise McmotError(f"{file} is larger than the limit of {MAX_BYTES // 1_000_000} MB for a settings file.")
    return parse_yaml(file.read_bytes(), str(file))


def parse_yaml(data: bytes, origin: str) -> dict[str, Any]:
    """`read_yaml` for bytes at hand."""
    try:
        loader = yaml.SafeLoader(data)
        root = loader.get_single_node()
        if root is not None:
            _check_nodes(root, origin)
        document = {} if root is None else loader.construct_document(root)
    except RecursionError:
        raise McmotError(f"{origin} nests deeper than the limit of {MAX_DEPTH} levels.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise McmotError(f"{origin} is not valid YAML: {error}") from error
    if not isinstance(document, dict):
        raise McmotError(f"{origin} must hold `key: value` lines, such as `method: buffer`.")
    return document


def _check_nodes(root: yaml.Node, origin: str) -> None:
    """Hold the limits with aliases expanded, refuse repeated keys, and mark keys as text."""
    pending, seen = [(root, 1)], 0
    while pending:
        node, depth = pending.pop()
        seen += 1
        if depth > MAX_DEPTH:
            raise McmotError(f"{origin} nests deeper than the limit of {MAX_DEPTH} levels.")
        if seen > MAX_VALUES:
            raise McmotError(f"{origin} holds more than the limit of {MAX_VALUES:,} values.")
        if isinstance(node, yaml.ScalarNode) and re.fullmatch(r"0[0-9]+|[0-9]+(:[0-9]+)+", node.value):
            node.tag = _TEXT  # YAML would read 010 as eight, and 1:30 as ninety.
        elif isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            names = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise McmotError(f"{origin}, line {key.start_mark.line + 1}: a key must be plain text.")
                if key.value in names:
                    raise McmotError(f"{origin}, line {key.start_mark.line + 1}: `{key.value}` is given twice.")
                names.add(key.value)
                if key.value != "<<":
                    key.tag = _TEXT
                pending.append((value, depth + 1))


def validated(model: type[Model], document: Mapping[str, Any], origin: str) -> Model:
    """The document as `model`, or an error that names each wrong key."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        problems = [_explain(problem, model) for problem in error.errors()[:5]]
        raise McmotError(f"{origin}: {' '.join(problems)}") from None


def _explain(problem: Mapping[str, Any], model: type[BaseModel]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f"`{key}` is {problem['input']!r:.60}: {problem['msg']}."
    schema = model.model_json_schema()
    known = {name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())}
    name = str(problem["loc"][-1])
    if name in known:
        return f"`{key}` does not belong at that place; check its section and its indentation."
    near = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.55)
    return f"unknown key `{key}`." + (f" Did you mean `{near[0]}`?" if near else "")
