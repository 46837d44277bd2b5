"""The aligner learns from the likelihood of all the paths through each transcript."""

from collections.abc import Iterator, Sequence

import numpy as np
import paddle
from paddle import Tensor

from parakeet.audio.probe import probe_audio
from parakeet.audio.signal import Array
from parakeet.data.batches import Example, padded_stack
from parakeet.data.corpus import Clip
from parakeet.data.features import Features
from parakeet.models.aligner.config import AlignerConfig
from parakeet.models.aligner.features import features
from parakeet.models.aligner.tokens import Tokens, tokens_of
from parakeet.text.phones import SpokenWord, spoken_words
from parakeet.training.tasks import Batch, Preview
from parakeet.training.tasks.aligned import AlignedTask, path_of

FORGOTTEN = 0.01  # the chance that a kind of phone is taken for an unknown one, in one clip
# Scores are scaled down, which keeps many paths alive: most of all while the guide lasts.
SOFTEST, SHARPEST = 0.05, 0.3


class AlignerTask(AlignedTask):
    config: AlignerConfig

    def probe(self) -> Batch:
        audio = probe_audio(64 * self.recipe.hop_length, self.recipe.sample_rate)
        tokens = tokens_of([SpokenWord("as", ("a", "s"))], self.config.model)
        return self._stack([self.recipe.mel(audio)], [tokens])

    def batch(self, examples: Sequence[Example]) -> Batch:
        model, mels, transcripts = self.config.model, [], []
        for example in examples:
            mels.append(Features(example.clip, self.recipe).whole().mel)
            forget = {phone for phone in model.phones if example.rng.random() < FORGOTTEN}
            words = spoken_words(example.clip.text, self.config.data.language)
            transcripts.append(tokens_of(words, model, forget))
        return self._stack(mels, transcripts)

    def _stack(self, mels: list[Array], transcripts: list[Tokens]) -> Batch:
        heard = [features(self.recipe.to_natural(mel), self.config.model.n_cepstra) for mel in mels]
        return {
            "features": padded_stack(heard),
            "frame_lengths": np.array([mel.shape[1] for mel in mels], np.int64),
            "choices": padded_stack([tokens.choices for tokens in transcripts]),
            "token_lengths": np.array([len(tokens.rows) for tokens in transcripts], np.int64),
        }

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        sharpness = SHARPEST + (SOFTEST - SHARPEST) * self.guidance(step)
        scores = self.guided(self._scores(batch, sharpness), batch, step)
        return {"loss": self.surprise(scores, batch) / sharpness}

    def _scores(self, batch: dict[str, Tensor], sharpness: float) -> Tensor:
        with paddle.amp.auto_cast(enable=False):
            densities = sharpness * self.network(batch["features"])
        size, rows, frames = densities.shape
        table, choices = densities.flatten(0, 1), batch["choices"]
        choices = (
            (choices + rows * paddle.arange(size).reshape([-1, 1, 1]))
            .transpose([1, 0, 2])
            .flatten(1)
        )
        # Only gaps have a choice. Their best scores become new rows of the table.
        gaps = ((choices[1] != choices[0]) | (choices[2] != choices[0])).nonzero().flatten()
        silence, before, after = (paddle.gather(table, row[gaps]) for row in choices)
        table = paddle.concat([table, silence.maximum(before).maximum(after)])
        chosen = paddle.scatter(choices[0], gaps, size * rows + paddle.arange(len(gaps)))
        return paddle.gather(table, chosen).reshape([size, -1, frames])

    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]:
        for clip in clips:
            batch = self.one(clip)
            durations = self.search(self._scores(batch, 1), batch)
            yield Preview(None, Features(clip, self.recipe).whole().audio, path_of(durations))


TASK = AlignerTask
