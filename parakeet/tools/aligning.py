"""The work of the `align` command, which first trains on the corpus if that will help."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from parakeet.audio.files import read_audio
from parakeet.checkpoints.format import Checkpoint, write_checkpoint
from parakeet.checkpoints.sources import Source, open_model
from parakeet.data.corpus import Clip, corpus_folder, read_corpus
from parakeet.engine.runtime import MAX_LANES, Runtime
from parakeet.errors import ParakeetError, listing
from parakeet.models.aligner.config import AlignerConfig, AlignerDataConfig
from parakeet.models.registry import Model
from parakeet.synthesis.aligner import Aligner, Alignment
from parakeet.synthesis.alignment_files import (
    ResultFolder,
    durations_line,
    write_lines,
    write_table,
    write_textgrid,
)
from parakeet.synthesis.jobs import attempts
from parakeet.synthesis.loading import open_aligner
from parakeet.text import espeak
from parakeet.text.words import check_pace
from parakeet.training.phones import count_tokens
from parakeet.training.train import train
from parakeet.training.voices import too_many_tokens

log = logging.getLogger(__name__)

ADAPTS_FROM = 180  # seconds of speech
LEARNS_FROM = 60
TABLES, MODEL = ("words.tsv", "scores.tsv", "durations.txt"), "aligner.safetensors"
ADAPTING = {"max_iteration": 80, "lr": 0.01, "lr_half_life": 40, "warmup_steps": 5}


@dataclass(frozen=True)
class Request:
    data: Path
    output: Path
    model: Source | None
    language: str | None
    adapt: bool
    columns: Sequence[str]
    sample_rate: int  # with the hop, of the frames in durations.txt
    hop_length: int


def align_corpus(request: Request, runtime: Runtime) -> None:
    if request.output.exists() and not request.output.is_dir():
        raise ParakeetError(f"the output {request.output} must be a folder")
    if request.language:
        espeak.check_language(request.language)
    clips = read_corpus(request.data, True, request.columns)
    output = ResultFolder(request.output)
    output.refuse_losses([*TABLES, *(f"{clip.id}.TextGrid" for clip in clips)])
    runtime = replace(runtime, lanes=min(runtime.threads, MAX_LANES))
    aligner = Aligner(_model_for(clips, request, output, runtime), runtime)
    corpus = corpus_folder(request.data).resolve().name

    def align(clip: Clip) -> Alignment:
        recording = read_audio(clip.path)
        return aligner.align(recording.audio, recording.sample_rate, clip.text)

    words: list[Sequence[object]] = [("id", "word", "start", "end")]
    scores, doubtful, durations, failed = {}, [], [], 0
    for clip, alignment in zip(clips, attempts(align, clips, runtime.lanes, "clip"), strict=True):
        if isinstance(alignment, ParakeetError):
            log.error("%s: %s", clip.id, alignment)
            failed += 1
            continue
        output.write(f"{clip.id}.TextGrid", write_textgrid, alignment)
        words += [(clip.id, word.text, word.start, word.end) for word in alignment.words]
        speaker = clip.speaker or corpus
        durations.append(
            durations_line(clip.id, speaker, alignment, request.sample_rate, request.hop_length)
        )
        scores[clip.id] = alignment.score
        doubtful += [clip] * alignment.doubtful
    if scores:
        ranked = sorted(scores.items(), key=lambda row: row[1])
        output.write("words.tsv", write_table, words)
        output.write("scores.tsv", write_table, [("id", "score"), *ranked])
        output.write("durations.txt", write_lines, durations)
    if doubtful:
        doubtful.sort(key=lambda clip: scores[clip.id])
        lines = [f"{clip.id} ({clip.place}): score {scores[clip.id]:.1f}" for clip in doubtful]
        log.warning("%s", listing("these transcripts seem not to fit their audio", lines))
    if failed:
        raise ParakeetError(f"{failed} of {len(clips)} clips could not be aligned")


def _model_for(
    clips: list[Clip], request: Request, output: ResultFolder, runtime: Runtime
) -> Model:
    """The model as it is, adapted to the corpus or, for another language, learnt from it."""
    model = open_aligner(request.model)
    config = model.config
    assert isinstance(config, AlignerConfig)
    language = request.language or config.data.language
    start: Model | None = None
    if espeak.family(language) == espeak.family(config.data.language):
        data = config.data.model_copy(update={"language": language})
        config = config.model_copy(update={"data": data})
        start = replace(model, config=config)
        if not request.adapt or _seconds(clips) < ADAPTS_FROM:
            return start
    elif request.model or not request.adapt:
        raise ParakeetError(
            f"{model.source} knows {config.data.language}, not {language}; without --model "
            "and --no-adapt, an aligner is trained on the corpus"
        )
    else:
        config = AlignerConfig(data=AlignerDataConfig(language=language))

    short = [clip for clip in clips if _trainable(clip, config)]
    if start and _seconds(short) < ADAPTS_FROM:
        return start
    if not start and _seconds(short) < LEARNS_FROM:
        raise ParakeetError(
            f"to learn {language} takes at least {LEARNS_FROM} s of speech in clips of up to "
            f"{config.data.max_seconds:g} s, and better ten minutes; "
            f"the corpus has {_seconds(short):.0f} s"
        )
    output.refuse_losses([MODEL])
    model = _trained(start, language, short, request.data, runtime)
    output.write(MODEL, write_checkpoint, Checkpoint(model))
    return model


def _seconds(clips: list[Clip]) -> float:
    return sum(clip.seconds for clip in clips)


def _trainable(clip: Clip, config: AlignerConfig) -> bool:
    try:
        check_pace(clip.text, clip.seconds)
        short = clip.seconds <= config.data.max_seconds
        return short and not too_many_tokens(clip, count_tokens(clip, config), config.data)
    except ParakeetError:  # it is named when its turn comes to be aligned
        return False


def _trained(
    start: Model | None, language: str, clips: list[Clip], corpus: Path, runtime: Runtime
) -> Model:
    settings: dict[str, object] = {"data.language": f"'{language}'", "data.valid_size": 0}
    with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
        run, init = Path(scratch, "run"), None
        if start:
            log.info("adapting to the corpus; --no-adapt skips this")
            settings |= {f"training.{key}": value for key, value in ADAPTING.items()}
            write_checkpoint(init := Path(scratch, "start.safetensors"), Checkpoint(start))
        else:
            log.info("learning %s from the corpus", language)
        opts = [str(item) for pair in settings.items() for item in pair]
        if train("aligner", corpus, run, None, opts, init, runtime.device, runtime.threads, clips):
            raise KeyboardInterrupt
        return open_model(run)
