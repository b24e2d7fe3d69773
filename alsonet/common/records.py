"""Typed, frozen records: settings, and the JSON files that the project stores."""

import difflib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from alsonet.common.errors import InputError
from alsonet.common.files import write_json


class Record(BaseModel):
    """Frozen and strict about names: an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                near = cls._sections_with(key) or difflib.get_close_matches(
                    str(key), cls.model_fields
                )
                known = ", ".join(cls.model_fields)
                hint = f"did you mean '{near[0]}'?" if near else f"known: {known}"
                raise ValueError(f"unknown setting '{key}' ({hint})")
        return values

    @classmethod
    def _sections_with(cls, key: str) -> list[str]:
        """Where `key` does belong, such as `train.epochs` for `epochs`."""
        return [
            f"{name}.{key}"
            for name, field in cls.model_fields.items()
            if isinstance(field.default, Record) and key in type(field.default).model_fields
        ]

    @classmethod
    def parse(cls, values: object, source: Path, prefix: tuple[str, ...] = ()) -> Self:
        """Validate `values`, which stand under the keys `prefix` of the file `source`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, (*prefix, *problem["loc"])))
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, [str(source), where, cause]))) from None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(_read_json(path), path)

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))


class StoredRecord(Record):
    """A record that users keep, and so carries a format version."""

    VERSION: ClassVar[int] = 1

    @classmethod
    def load(cls, path: Path) -> Self:
        content = _read_json(path)
        version = content.pop("format_version", None) if isinstance(content, dict) else None
        check_version(path, version, cls.VERSION)
        return cls.parse(content, path)

    def save(self, path: Path) -> None:
        write_json(path, {"format_version": self.VERSION, **self.model_dump(mode="json")})


def check_version(path: Path, found: object, supported: int) -> None:
    """Versions only add fields that have defaults, so every earlier one is read as it is."""
    if not isinstance(found, int):
        raise InputError(f"{path}: has no format version, so alsonet did not write it")
    if not 1 <= found <= supported:
        raise InputError(
            f"{path}: format version {found}, but this alsonet reads {supported}; upgrade alsonet"
        )


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged JSON ({error})") from None


def parse_yaml(text: str, path: str) -> Any:
    """With DVC's parser, for which no key may repeat, and `5e-05` is a number."""
    from ruamel.yaml import YAML, YAMLError

    try:
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        cause = str(error).split("To suppress this check")[0]
        raise InputError(f"{path}: not valid YAML: {' '.join(cause.split())}") from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_sections else value
    return merged
