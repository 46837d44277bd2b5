"""What the tasks that line tokens up with frames have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import paddle
from paddle import Tensor

from parakeet.alignment import forward_sum, generate_attn, search_durations, sequence_mask
from parakeet.audio.griffin_lim import griffin_lim
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.data.utterances import Utterances
from parakeet.training.tasks import Batch, Preview, Task

GUIDE_WIDTH = 0.05  # of a clip's length


class AlignedTask(Task):
    """Its batches have `token_lengths` and `frame_lengths`. Scores are [batch, tokens, frames]."""

    def guidance(self, step: int | None) -> float:
        """From 1 at a new network's first step to 0."""
        if step is None or "fresh" in self.notes:
            return 0
        return max(0, 1 - step / (self.config.training.guide_steps or 1))

    def guided(self, scores: Tensor, batch: dict[str, Tensor], step: int | None) -> Tensor:
        if not (weight := self.guidance(step)):
            return scores
        tokens, frames = (
            (paddle.arange(size, dtype="float32") + 0.5)
            / batch[name].astype("float32").unsqueeze(1)
            for name, size in zip(("token_lengths", "frame_lengths"), scores.shape[1:], strict=True)
        )
        distance = (tokens.unsqueeze(2) - frames.unsqueeze(1)) / GUIDE_WIDTH
        return scores - 0.5 * weight**2 * distance.square()

    @paddle.no_grad()
    def search(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return search_durations(_finite(scores), batch["token_lengths"], batch["frame_lengths"])

    def surprise(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        """The negative log-likelihood of all paths together, for each frame."""
        total = forward_sum(_finite(scores), batch["token_lengths"], batch["frame_lengths"]).sum()
        return 0 * scores.detach().sum() - total / batch["frame_lengths"].sum().astype("float32")


class VoiceTask(AlignedTask):
    def __init__(self, config: Any, network: Any, notes: dict[str, Any]) -> None:
        super().__init__(config, network, notes)
        self.utterances = Utterances(config)

    def probe(self) -> Batch:
        return self.utterances.probe()

    def batch(self, examples: Sequence[Example]) -> Batch:
        return self.utterances.batch(examples)

    def speaker(self, batch: dict[str, Tensor]) -> Tensor | None:
        if "d_vectors" in batch:
            return batch["d_vectors"].unsqueeze(2)
        return (
            self.network.speakers(batch["speakers"]).unsqueeze(2) if "speakers" in batch else None
        )

    def text_mask(self, batch: dict[str, Tensor]) -> Tensor:
        return mask_of(batch["token_lengths"], batch["ids"].shape[1])


class MelVoiceTask(VoiceTask):
    """Its network predicts log(1 + duration)."""

    def optimizer(self) -> paddle.optimizer.Optimizer:
        parameters = self.network.parameters()
        return paddle.optimizer.Adam(self.config.training.lr, 0.9, 0.98, 1e-9, parameters)

    def duration_loss(self, predicted: Tensor, durations: Tensor, mask: Tensor) -> Tensor:
        errors = (predicted - durations.astype("float32").log1p()).square() * mask[:, 0]
        return errors.sum() / mask.sum()

    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]:
        for batch in map(self.one, clips):
            durations, mel = self.preview(batch)
            limited = np.nan_to_num(mel[0, :, : 2 * batch["mel"].shape[2]].numpy())
            audio = np.concatenate(
                [*griffin_lim(limited, self.recipe, np.random.default_rng(0), 32)]
            )
            yield Preview(audio, batch["audio"][0].numpy(), path_of(durations))

    def preview(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The durations that it finds in the recording, and the mel that it makes of the text."""
        raise NotImplementedError


def mask_of(lengths: Tensor, size: int) -> Tensor:
    return sequence_mask(lengths, size).astype("float32").unsqueeze(1)


def path_of(durations: Tensor) -> np.ndarray:
    return generate_attn(durations, paddle.ones_like(durations))[0].numpy()


def whole_frames(lengths: Tensor) -> Tensor:
    """Predicted lengths, kept within reason however untrained the predictor is."""
    return paddle.nan_to_num(lengths).clip(1, 100)


def _finite(scores: Tensor) -> Tensor:
    """A NaN is left for the loop to find in the loss, so that it skips the update."""
    return scores if scores.detach().sum().isfinite() else paddle.nan_to_num(scores, 0, 0, 0)
