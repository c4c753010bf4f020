"""A manifest as a TOML file, or the same as JSON."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from datetime import date, time
from pathlib import Path
from typing import Any

import re2

from butfor.contract.jsontext import nests_too_deep
from butfor.files import parsing, read_text

_BARE_KEY = re2.compile(r"[A-Za-z0-9_-]+")
_USUAL_GUARDRAIL = {"version": ["*"], "tools": [], "required": True}


def read_manifest(path: Path) -> dict[str, Any]:
    """Raises ValueError. A number stays as it is written, so that release 2.10 is not 2.1."""
    source = read_text(path)
    is_json = source.lstrip().startswith("{")
    with parsing(source, "JSON" if is_json else "TOML"):
        if is_json:
            document = json.loads(source, parse_float=str, parse_constant=str)
        else:
            document = tomllib.loads(source, parse_float=str)
    if nests_too_deep(document):
        raise ValueError("It nests far deeper than a manifest does.")
    return {
        key.lower(): dict(_flat(value, key.lower() == "guardrails"))
        if isinstance(value, dict)
        else _plain(value)
        for key, value in document.items()
    }


def _flat(table: dict[str, Any], holds_tables: bool, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `gpt-4.1` as a table `gpt-4`."""
    for key, value in table.items():
        is_entry = not isinstance(value, dict) or not value
        if is_entry or (holds_tables and {"mode", *_USUAL_GUARDRAIL} & value.keys()):
            yield prefix + key, _plain(value)
        else:
            yield from _flat(value, holds_tables, f"{prefix}{key}.")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.isoformat() if isinstance(value, date | time) else value


def _value(value: Any) -> str:
    if isinstance(value, dict):
        stated = (
            f"{key} = {_value(item)}" for key, item in value.items() if item != _USUAL_GUARDRAIL.get(key)
        )
        return f"{{ {', '.join(stated)} }}"
    if isinstance(value, list):
        return _value(value[0]) if len(value) == 1 else f"[{', '.join(map(_value, value))}]"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(sign if sign.isprintable() else f"\\U{ord(sign):08x}" for sign in text)


def as_toml(manifest: Mapping[str, Any]) -> str:
    lines = [f"{key} = {_value(manifest[key])}" for key in ("agent", "release")]
    for section, entries in manifest.items():
        if isinstance(entries, dict) and (entries or section not in ("guardrails", "owners")):
            lines += "", f"[{section}]"
            lines += (
                f"{name if _BARE_KEY.fullmatch(name) else _value(name)} = {_value(entry)}"
                for name, entry in entries.items()
            )
    return "\n".join(lines) + "\n"
