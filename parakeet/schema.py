"""Typed, checked settings, and messages about them that a person can act on."""

import difflib
from collections.abc import Mapping
from typing import Any, Self

import pydantic

from parakeet.errors import ParakeetError, listing


class Settings(pydantic.BaseModel):
    """An immutable group of settings that refuses keys it does not know."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: object, source: object) -> Self:
        """Validates `values`; `source` names where they came from, for the message."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            problems = [cls._describe(problem) for problem in error.errors()]
            raise ParakeetError(listing(f"{source} has wrong settings", problems)) from None

    def flat(self) -> dict[str, Any]:
        """Every setting under its dotted key, as `--opts` spells it."""
        values: dict[str, Any] = {}
        for name, value in self:
            if isinstance(value, Settings):
                values |= {f"{name}.{key}": inner for key, inner in value.flat().items()}
            else:
                values[name] = value
        return values

    @classmethod
    def _describe(cls, problem: Mapping[str, Any]) -> str:
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            known = [*cls().flat(), *cls.model_fields]
            same_name = [other for other in known if other.endswith(f".{problem['loc'][-1]}")]
            nearest = same_name or difflib.get_close_matches(key, known, n=1, cutoff=0)
            return f"{key} is not a setting; the nearest is {nearest[0]}"
        if problem["type"] == "value_error":
            return str(problem["ctx"]["error"])
        return f"{key or 'the content'} is {problem['input']!r:.60}. {problem['msg']}"
