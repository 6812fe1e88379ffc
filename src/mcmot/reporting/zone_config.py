"""Writing cameras' zones into a config's text. Everything else in it stays as it is, byte for byte."""

import json
import re
from collections.abc import Mapping, Sequence

import yaml

from mcmot.config.documents import parse_yaml
from mcmot.errors import McmotError
from mcmot.io.locations import Location

Zones = Sequence[Sequence[Sequence[float]]]


def save_zones(file: Location, zones: Mapping[str, Zones]) -> None:
    """Set `cameras.<name>.zones`. The new text is read back first, and is written only if nothing else changed."""
    data = file.read_bytes() if file.exists() else b""
    expected = json.loads(json.dumps(parse_yaml(data, str(file)), default=str))  # A copy that shares no aliases.
    text = data.decode(errors="replace")
    newline = "\r\n" if "\r\n" in text else "\n"
    cameras = expected["cameras"] = expected.get("cameras") or {}
    try:
        for camera, polygons in zones.items():
            rounded = [[[round(value, 4) for value in corner] for corner in polygon] for polygon in polygons]
            cameras[camera] = {**(cameras.get(camera) or {}), "zones": rounded}
            text = _set(text, yaml.compose(text, yaml.SafeLoader), ("cameras", camera, "zones"), rounded, newline)
        faithful = parse_yaml(text.encode(), str(file)) == expected
    except (yaml.YAMLError, McmotError):
        faithful = False
    if not faithful:
        raise McmotError(
            f"Cannot change only these zones in {file}. It must be UTF-8, and these cameras' entries must not be "
            "shared through YAML anchors. Write them out, and save again."
        )
    file.write_bytes(text.encode())


def _set(text: str, node: yaml.Node | None, path: Sequence[str], zones: Zones, newline: str) -> str:
    """The text with `zones` at `path` below the mapping `node`."""
    if not isinstance(node, yaml.MappingNode):
        return text + newline * (text[-1:] not in "\n") + _block(path, zones, 0, newline) + newline
    for key, child in node.value:
        if key.value != path[0]:
            continue
        if len(path) > 1 and isinstance(child, yaml.MappingNode):
            return _set(text, child, path[1:], zones, newline)
        start, stop = key.end_mark.index, _end(child)
        if node.flow_style:
            return f"{text[:start]}: {_flow(path[1:], zones)}{text[stop:]}"
        stop = _line_end(text, stop)
        indent = key.start_mark.column + 2
        comments = "".join(newline + " " * indent + own for own in re.findall(r"#[^\r\n]*", text[start:stop]))
        return f"{text[:start]}:{comments}{newline}{_block(path[1:], zones, indent, newline)}{text[stop:]}"
    if node.flow_style:
        start = text.index("{", node.start_mark.index) + 1
        return text[:start] + _flow(path, zones)[1:-1] + ", " * bool(node.value) + text[start:]
    stop = _line_end(text, _end(node))
    return text[:stop] + newline + _block(path, zones, node.value[0][0].start_mark.column, newline) + text[stop:]


def _end(node: yaml.Node) -> int:
    """Where a node's last value ends. A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return max(_end(part) for item in node.value for part in (item if isinstance(item, tuple) else (item,)))
    return node.end_mark.index


def _line_end(text: str, index: int) -> int:
    return index + len(re.split(r"[\r\n]", text[index:], maxsplit=1)[0])


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) else json.dumps(name, ensure_ascii=False)


def _flow(path: Sequence[str], zones: Zones) -> str:
    return f"{{{_key(path[0])}: {_flow(path[1:], zones)}}}" if path else json.dumps(zones)


def _block(path: Sequence[str], zones: Zones, indent: int, newline: str) -> str:
    if path:
        return f"{' ' * indent}{_key(path[0])}:{newline}{_block(path[1:], zones, indent + 2, newline)}"
    return newline.join(" " * indent + line for line in [f"- {json.dumps(polygon)}" for polygon in zones] or ["[]"])
