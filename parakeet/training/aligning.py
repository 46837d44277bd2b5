"""The work of the `align` command, which first trains on the corpus if that will help."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from parakeet.audio.files import read_audio
from parakeet.checkpoints.format import Checkpoint, write_checkpoint
from parakeet.checkpoints.sources import Source, open_model
from parakeet.data.corpus import Clip, corpus_folder, read_corpus
from parakeet.engine.runtime import Runtime
from parakeet.errors import ParakeetError, listing
from parakeet.models.aligner.config import AlignerConfig, AlignerDataConfig
from parakeet.models.registry import Model
from parakeet.storage import replacing
from parakeet.synthesis.aligner import Aligner, Alignment
from parakeet.synthesis.alignment_files import durations_line, write_table, write_textgrid
from parakeet.synthesis.loading import open_aligner
from parakeet.text import espeak
from parakeet.text.words import check_pace
from parakeet.training.phones import count_tokens
from parakeet.training.train import train
from parakeet.training.voices import too_many_tokens

log = logging.getLogger(__name__)

MAX_THREADS = 4  # each holds a recording, and more would only wait for the interpreter
ADAPTS_FROM = 180  # seconds of speech
LEARNS_FROM = 60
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
    _refuse_losses(clips, request)
    aligner = Aligner(_model_for(clips, request, runtime), replace(runtime, threads=1))

    words: list[Sequence[object]] = [("id", "word", "start", "end")]
    scores, doubtful, durations, failed = {}, [], [], 0
    for clip, alignment in zip(clips, _alignments(aligner, clips, runtime.threads), strict=True):
        if isinstance(alignment, ParakeetError):
            log.error("%s: %s", clip.id, alignment)
            failed += 1
            continue
        write_textgrid(request.output / f"{clip.id}.TextGrid", alignment)
        words += [(clip.id, word.text, word.start, word.end) for word in alignment.words]
        speaker = clip.speaker or corpus_folder(request.data).resolve().name
        durations.append(
            durations_line(clip.id, speaker, alignment, request.sample_rate, request.hop_length)
        )
        scores[clip.id] = alignment.score
        doubtful += [clip] * alignment.doubtful
    if scores:
        write_table(request.output / "words.tsv", words)
        write_table(
            request.output / "scores.tsv",
            [("id", "score"), *sorted(scores.items(), key=lambda x: x[1])],
        )
        with replacing(request.output / "durations.txt") as partial:
            partial.write_text("".join(f"{line}\n" for line in durations), "utf-8", "replace", "\n")
    if doubtful:
        doubtful.sort(key=lambda clip: scores[clip.id])
        lines = [f"{clip.id} ({clip.place}): score {scores[clip.id]:.1f}" for clip in doubtful]
        log.warning("%s", listing("these transcripts seem not to fit their audio", lines))
    if failed:
        raise ParakeetError(f"{failed} of {len(clips)} clips could not be aligned")


def _alignments(
    aligner: Aligner, clips: list[Clip], threads: int
) -> Iterator[Alignment | ParakeetError]:
    def align(clip: Clip) -> Alignment | ParakeetError:
        try:
            recording = read_audio(clip.path)
            return aligner.align(recording.audio, recording.sample_rate, clip.text)
        except ParakeetError as error:
            return ParakeetError(str(error))  # without the traceback, which holds the audio

    pool = ThreadPoolExecutor(min(threads, MAX_THREADS))
    try:
        results = pool.map(align, clips)
        yield from tqdm(results, total=len(clips), unit="clip", leave=False, disable=None)
    finally:
        pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for the whole corpus


def _refuse_losses(clips: list[Clip], request: Request) -> None:
    """TextGrids get mended by hand, so only a folder that `align` has filled before is redone."""
    if not (request.output / "scores.tsv").exists():
        names = ["words.tsv", "durations.txt", *(f"{clip.id}.TextGrid" for clip in clips)]
        if taken := [str(path) for name in names if (path := request.output / name).exists()]:
            raise ParakeetError(
                listing("these files would be overwritten; choose another output", taken)
            )


def _model_for(clips: list[Clip], request: Request, runtime: Runtime) -> Model:
    model = open_aligner(request.model)
    config = model.config
    assert isinstance(config, AlignerConfig)
    language = request.language or config.data.language
    if espeak.family(language) != espeak.family(config.data.language):
        if request.model or not request.adapt:
            raise ParakeetError(
                f"{model.source} knows {config.data.language}, not {language}; without --model "
                "and --no-adapt, an aligner is trained on the corpus"
            )
        return _trained(
            None, AlignerConfig(data=AlignerDataConfig(language=language)), clips, request, runtime
        )
    config = config.model_copy(
        update={"data": config.data.model_copy(update={"language": language})}
    )
    model = Model(model.kind, config, model.weights, model.source)
    return (request.adapt and _trained(model, config, clips, request, runtime)) or model


def _trained(
    start: Model | None,
    config: AlignerConfig,
    clips: list[Clip],
    request: Request,
    runtime: Runtime,
) -> Model:
    """Adapts `start`, unless there is too little speech; without one, learns from nothing."""
    data = config.data

    def usable(clip: Clip) -> bool:
        try:
            check_pace(clip.text, clip.seconds)
            short = clip.seconds <= data.max_seconds
            return short and not too_many_tokens(clip, count_tokens(clip, config), data)
        except ParakeetError:  # it is named when its turn comes to be aligned
            return False

    short = list(filter(usable, clips))
    seconds = sum(clip.seconds for clip in short)
    if start and seconds < ADAPTS_FROM:
        return start
    if not start and seconds < LEARNS_FROM:
        raise ParakeetError(
            f"to learn {data.language} takes at least {LEARNS_FROM} s of speech in clips of up to "
            f"{data.max_seconds:g} s, and better ten minutes; the corpus has {seconds:.0f} s"
        )
    log.info(
        "adapting to the corpus; --no-adapt skips this"
        if start
        else f"learning {data.language} from the corpus"
    )
    settings: dict[str, object] = {f"training.{key}": x for key, x in ADAPTING.items() if start}
    settings |= {"data.language": f"'{data.language}'", "data.valid_size": 0}
    opts = [str(item) for pair in settings.items() for item in pair]
    with tempfile.TemporaryDirectory(prefix="parakeet-") as scratch:
        run, init = Path(scratch, "run"), Path(scratch, "start.safetensors") if start else None
        if start and init:
            write_checkpoint(init, Checkpoint(start))
        if train(
            "aligner", request.data, run, None, opts, init, runtime.device, runtime.threads, short
        ):
            raise KeyboardInterrupt
        model = open_model(run)
    write_checkpoint(request.output / "aligner.safetensors", Checkpoint(model))
    return model
