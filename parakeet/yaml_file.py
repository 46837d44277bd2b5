"""Reads YAML as people write it."""

import re
from pathlib import Path
from typing import Any

import yaml

from parakeet.errors import ParakeetError
from parakeet.storage import read_text


class _Loader(yaml.BaseLoader):
    """Leaves types to the settings, since to YAML 1.1 `2e-4` is text and `no` is false."""

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        if node.style is None and text in ("null", "~"):
            return None
        return float(text) if re.fullmatch(r"[0-9.]+[eE]\+?[0-9]+", text) else text  # 3e6 steps

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is repeated", key.start_mark)
        return mapping


def parse_yaml(text: str, source: object) -> Any:
    try:
        return _Loader(text).get_single_data()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ParakeetError(f"{source}, line {line}, is not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ParakeetError(f"{source} is not valid YAML: {error}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    content = parse_yaml(read_text(path), path) or {}
    if not isinstance(content, dict):
        raise ParakeetError(f"{path} must hold the sections data, model and training")
    return {section: values for section, values in content.items() if values != ""}
