import os
import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent

# Both builds provide `paddle`, so an extra cannot swap one for the other.
BUILDS = {"cpu": "paddlepaddle", "gpu": "paddlepaddle-gpu"}
build = os.environ.get("PARAKEET_PADDLE") or "cpu"
if build not in BUILDS:
    raise SystemExit(f"PARAKEET_PADDLE is {build!r}; it must be cpu or gpu")

# Where paddle2onnx has wheels. Elsewhere, synthesis runs on Paddle's own kernels.
COMPILES = "python_version < '3.13'"

setup(
    name="parakeet-zoo",
    version=re.search(r'__version__ = "(.+)"', (HERE / "parakeet/__init__.py").read_text())[1],
    description="A speech-synthesis model zoo on PaddlePaddle",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["parakeet", "parakeet.*"]),
    package_data={"parakeet": ["py.typed", "checkpoints/bundled/*"]},
    entry_points={"console_scripts": ["parakeet = parakeet.cli.main:run"]},
    install_requires=[
        f"{BUILDS[build]}>=3.3,<3.4",
        f"onnxruntime>=1.20; {COMPILES}",
        f"openvino>=2026.0; {COMPILES}",
        f"paddle2onnx>=2.1,<2.2; {COMPILES}",
        "espeakng-loader>=0.2.4",
        "filelock>=3.13",
        "flask>=3.1",
        "huggingface_hub>=0.30",
        "jinja2>=3.1",
        "matplotlib>=3.8",
        "numba>=0.60",
        "numpy>=2.0",
        "onnx>=1.16",
        "platformdirs>=4.0",
        "pooch>=1.8",
        "praat-parselmouth>=0.4.6",
        "praatio>=6.2",
        "pydantic>=2.7",
        "pystoi>=0.4",
        "pyyaml>=6.0",
        "safetensors>=0.6",
        "soundfile>=0.13",
        "soxr>=0.5",
        "tqdm>=4.66",
        "visualdl>=2.5.3,<3",
    ],
    extras_require={
        "test": ["hypothesis", "librosa", "psutil", "pytest"],
        "lint": ["import-linter", "mypy", "ruff", "types-PyYAML", "types-tqdm"],
    },
)
