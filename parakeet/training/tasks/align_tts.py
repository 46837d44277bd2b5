"""AlignTTS learns in four phases (section 3.1), which follow each other by the step's number.

The duration predictor learns in all of them, not only in the last, so any checkpoint can speak.
"""

import paddle
from paddle import Tensor

from parakeet.alignment import expand
from parakeet.models.align_tts.config import AlignTTSConfig
from parakeet.modules.gaussian import log_densities
from parakeet.training.tasks import learns
from parakeet.training.tasks.aligned import MelVoiceTask, mask_of, whole_frames

ALIGNMENT, DECODER, JOINT = range(3)  # in the fourth, only the durations learn


class AlignTTSTask(MelVoiceTask):
    config: AlignTTSConfig

    def phase(self, step: int | None) -> int:
        """A trained network starts at the joint phase: its encoder must not move alone."""
        training = self.config.training
        if step is None:
            return JOINT
        aligned = training.alignment_steps
        decoded = aligned + training.decoder_steps
        step += decoded * ("fresh" in self.notes)
        return sum(step > end for end in (aligned, decoded, decoded + training.joint_steps))

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        network, phase = self.network, self.phase(step)
        learns(network, phase in (ALIGNMENT, JOINT))
        for part in (network.decoder, network.output):
            learns(part, phase in (DECODER, JOINT))
        learns(network.duration_predictor, True)

        encoded, scores = self._scores(batch, step)
        durations = self.search(scores, batch)
        terms = {"duration": self.duration_loss(encoded[:, -1], durations, self.text_mask(batch))}
        if phase in (ALIGNMENT, JOINT):
            terms["alignment"] = self.surprise(scores, batch)
        if phase in (DECODER, JOINT):
            frames = expand(encoded[:, :-1], durations)
            mask = mask_of(batch["frame_lengths"], frames.shape[2])
            errors = (network.decode(frames, mask) - batch["mel"]).square() * mask
            terms["mel"] = errors.mean(axis=1).sum() / mask.sum()
        return {"loss": paddle.add_n(list(terms.values()))} | terms

    def _scores(self, batch: dict[str, Tensor], step: int | None) -> tuple[Tensor, Tensor]:
        """Bands are far from independent, so a frame's score is their mean and not their sum."""
        encoded = self.network.encode(batch["ids"], self.text_mask(batch), self.speaker(batch))
        gaussians = self.network.mixture(encoded[:, :-1])
        with paddle.amp.auto_cast(enable=False):
            scores = log_densities(batch["mel"], gaussians) / self.recipe.n_mels
        return encoded, self.guided(scores, batch, step)

    def preview(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        encoded, scores = self._scores(batch, None)
        frames = expand(encoded[:, :-1], whole_frames(encoded[:, -1].expm1()).round())
        frames = frames[:, :, : self.config.model.n_positions]
        return self.search(scores, batch), self.network.decode(
            frames, paddle.ones_like(frames[:, :1])
        )


TASK = AlignTTSTask
