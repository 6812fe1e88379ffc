"""Changing cameras' settings in a config that a person also edits. Its comments, order and spellings stay."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.anchor import Anchor
from ruamel.yaml.error import CommentMark
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.tokens import CommentToken

from mcmot.config.documents import parse_yaml
from mcmot.errors import McmotError
from mcmot.io.locations import Location

# Below `cameras`, a camera and a setting, each entry gets one line.
_BLOCK_LEVELS = 4


def set_camera_settings(file: Location, cameras: Mapping[str, Mapping[str, Any]]) -> None:
    """Set `cameras.<name>.<setting>` to plain values, and make the file if it is missing.

    The new text is read back first, and is written only if nothing else changed.
    """
    file = Location.of(Path(file.path).resolve()) if file.is_local else file
    data = file.read_bytes() if file.exists() else b""
    old = parse_yaml(data, str(file))
    entries = old.get("cameras") or {}
    changed = {name: (entries.get(name) or {}) | json.loads(json.dumps(own)) for name, own in cameras.items()}
    new = old | {"cameras": entries | changed}
    try:
        edited = _edited(data.decode(), old, new).encode()
        faithful = parse_yaml(edited, str(file)) == new
    except (YAMLError, McmotError, UnicodeError):
        faithful = False
    if not faithful:
        raise McmotError(
            f"Cannot change only these settings in {file}. It must be UTF-8, and these cameras' entries must not be "
            "shared through YAML anchors. Write them out, and save again."
        )
    file.write_bytes(edited)


def _edited(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """ruamel.yaml ties a comment line to the entry above it. People mean the one below, so those lines are held out."""
    mark, newline = "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n"
    content: list[str] = []
    comments: list[tuple[int, str]] = []
    for line in io.StringIO(text.removeprefix(mark), newline=None):
        if re.match(r"\s*(#|$)|---\s*$", line):
            comments.append((len(content), line.rstrip("\n") + "\n"))
        else:
            content.append(line)
    yaml, stream = YAML(), io.StringIO()
    root = yaml.compose("".join(content))
    for node in _nodes(root):
        if isinstance(node.anchor, str):
            name, node.anchor = node.anchor, Anchor()
            node.anchor.value, node.anchor.always_dump = name, True
    for entry in _entries(root):
        if above := [line for before, line in comments if before <= entry.start_mark.line]:
            token = CommentToken("".join(above), CommentMark(0))
            entry.comment, comments = [entry.comment and entry.comment[0], [token]], comments[len(above) :]
    offset = _indent(root, SequenceNode)
    yaml.indent(mapping=_indent(root, MappingNode), sequence=offset + 2, offset=offset)
    yaml.width = 4096
    yaml.serialize(_updated(root, old, new, 0), stream)
    closing = "".join(line for _, line in comments)
    return mark + (stream.getvalue() + closing if root else closing + stream.getvalue()).replace("\n", newline)


def _nodes(node: Node | None) -> Iterator[Node]:
    if node is not None:
        yield node
        for item in () if isinstance(node, ScalarNode) else node.value:
            for part in item if isinstance(item, tuple) else (item,):
                yield from _nodes(part)


def _is_block(node: Node, kind: type | tuple[type, ...] = (MappingNode, SequenceNode)) -> bool:
    return isinstance(node, kind) and not node.flow_style  # type: ignore[attr-defined]


def _entries(root: Node | None) -> list[Node]:
    """The keys and list items that begin a line, from the top."""
    items = (item for node in _nodes(root) if _is_block(node) for item in node.value)
    return sorted(
        (item[0] if isinstance(item, tuple) else item for item in items), key=lambda own: own.start_mark.index
    )


def _indent(root: Node | None, kind: type) -> int:
    """How far the file indents its first mapping or list below a key."""
    pairs = (pair for node in _nodes(root) if _is_block(node, MappingNode) for pair in node.value)
    nested = ((key, value) for key, value in pairs if _is_block(value, kind) and not value.anchor)
    return next((value.start_mark.column - key.start_mark.column for key, value in nested), 2)


def _updated(node: Node | None, old: Any, new: Any, level: int) -> Node:
    """The node of `old`, changed as little as makes it `new`."""
    if node is not None and old == new:
        return node
    if isinstance(node, MappingNode) and isinstance(new, dict) and old and new:
        node.value = _updated_pairs(node.value, old, new, level + 1)
    elif isinstance(node, SequenceNode) and isinstance(new, list) and old and new:
        earlier = _earlier_items(old, new) if level < _BLOCK_LEVELS else [*range(len(old)), *[None] * len(new)]
        node.value = [
            _made(item, level + 1) if n is None else _updated(node.value[n], old[n], item, level + 1)
            for n, item in zip(earlier, new, strict=False)
        ]
    else:
        made = _made(new, level)
        made.comment = node and node.comment
        return made
    return node


def _updated_pairs(pairs: list[Any], old: dict[str, Any], new: dict[str, Any], level: int) -> list[tuple[Node, Node]]:
    added = [name for name in new if name not in old or (old[name] != new[name] and not _has(pairs, name))]
    kept = []
    for key, value in pairs:
        if key.value in new:
            value = _updated(value, old[key.value], new[key.value], level)
        elif renamed := [name for name in added if new[name] == old.get(key.value)]:
            key = _updated(key, key.value, added.pop(added.index(renamed[0])), level)
        elif key.value != "<<":
            continue
        kept.append((key, value))
    return kept + [(_made(name, level), _made(new[name], level)) for name in added]


def _has(pairs: list[Any], name: str) -> bool:
    return any(key.value == name for key, _ in pairs)


def _earlier_items(old: list[Any], new: list[Any]) -> list[int | None]:
    """Which old item each new one is: an equal one, or else one that shares a part, as a zone with a corner moved."""
    earlier: list[int | None] = [None] * len(new)
    for is_same in (lambda a, b: a == b, lambda a, b: isinstance(a, list) and any(part in b for part in a)):
        for place, item in enumerate(new):
            if earlier[place] is None:
                earlier[place] = next((n for n, own in enumerate(old) if n not in earlier and is_same(own, item)), None)
    return earlier


def _made(value: Any, level: int) -> Node:
    """Text is quoted unless it is a plain word to every version of YAML."""
    if isinstance(value, dict):
        pairs = [(_made(name, level + 1), _made(own, level + 1)) for name, own in value.items()]
        return MappingNode("tag:yaml.org,2002:map", pairs, flow_style=level >= _BLOCK_LEVELS or not value)
    if isinstance(value, list):
        items = [_made(own, level + 1) for own in value]
        return SequenceNode("tag:yaml.org,2002:seq", items, flow_style=level >= _BLOCK_LEVELS or not value)
    if isinstance(value, str):
        plain = re.fullmatch(r"[^\W\d][\w -]*", value) and parse_yaml(f"a: {value}".encode(), "") == {"a": value}
        return ScalarNode("tag:yaml.org,2002:str", value, style=None if plain else '"')
    return YAML().representer.represent_data(value)
