"""An evaluation as a table, as JSON, or as one page that needs no other file."""

import base64
import io
import json
from pathlib import Path

import jinja2
import numpy as np
import soundfile
from matplotlib import image

from parakeet.audio.files import to_pcm
from parakeet.audio.mel import FLOOR, LOUDEST, MelRecipe
from parakeet.audio.signal import Array
from parakeet.errors import ParakeetError
from parakeet.storage import replacing
from parakeet.tools.evaluation import MEASURES, Evaluation, Scores

HEADINGS = ("vocoder", "mel distance", "STOI", "PESQ", "nll", "x real time")
DIGITS = (3, 3, 2, 3, 1)

PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Parakeet evaluation</title>
<style>
body { font-family: sans-serif; margin: 2em }
th, td { padding: 0.2em 1em 0.2em 0; text-align: left }
.sounds { display: flex; gap: 1em }
figure { flex: 1; margin: 0; min-width: 0; overflow-wrap: anywhere }
img, audio { width: 100% }
img { height: 12em }
</style>
<h1>Parakeet evaluation</h1>
<table>{% for row in table %}<tr>{% for cell in row %}<td>{{ cell }}{% endfor %}{% endfor %}</table>
<p>Lower is better for mel distance and nll, higher for the rest.
{% for clip, sounds in clips %}<h2>{{ clip }}</h2>
<div class="sounds">{% for name, picture, audio in sounds %}<figure>
<figcaption>{{ name }}</figcaption>
<img alt="mel spectrogram" src="data:image/png;base64,{{ picture }}">
<audio controls src="data:audio/wav;base64,{{ audio }}"></audio>
</figure>{% endfor %}</div>
{% endfor %}</html>
"""


def as_rows(result: Evaluation) -> list[tuple[str, ...]]:
    return [HEADINGS, *((name, *_cells(result.means(name))) for name in result.clips)]


def as_json(result: Evaluation) -> str:
    content = {name: result.means(name) | {"clips": clips} for name, clips in result.clips.items()}
    return json.dumps(content, indent=2)


def check_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ParakeetError(f"the page {path} must be a file that ends in .html")


def write_page(path: Path, result: Evaluation) -> None:
    clips = [
        (clip, [(name, *_embedded(audio, result.recipe)) for name, audio in sounds.items()])
        for clip, sounds in result.sounds.items()
    ]
    page = jinja2.Template(PAGE, autoescape=True).render(table=as_rows(result), clips=clips)
    with replacing(path) as partial:
        partial.write_text(page, "utf-8", "replace")


def _cells(scores: Scores) -> list[str]:
    pairs = zip(MEASURES, DIGITS, strict=True)
    return ["-" if scores[name] is None else f"{scores[name]:.{digits}f}" for name, digits in pairs]


def _embedded(audio: Array, recipe: MelRecipe) -> list[str]:
    """The picture and the sound, in base64."""
    picture, sound = io.BytesIO(), io.BytesIO()
    limits = (float(np.log(FLOOR)), LOUDEST)
    image.imsave(picture, recipe.log_mel(audio), *limits, "magma", "png", "lower")
    soundfile.write(sound, to_pcm(audio), recipe.sample_rate, format="WAV")
    return [base64.b64encode(file.getvalue()).decode() for file in (picture, sound)]
