"""Glow-TTS learns from the likelihood of mels, under the likeliest alignment (section 3.1)."""

import paddle
from paddle import Tensor

from parakeet.alignment import expand
from parakeet.models.glow_tts.config import GlowTTSConfig
from parakeet.modules.gaussian import HALF_LOG_TAU, draw_frames, log_densities, surprise
from parakeet.training.tasks.aligned import MelVoiceTask, mask_of, whole_frames


class GlowTTSTask(MelVoiceTask):
    config: GlowTTSConfig

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        nll, durations, encoded = self._fit(batch, step)
        duration = self.duration_loss(encoded[:, -1], durations, self.text_mask(batch))
        return {"loss": nll + duration, "nll": nll, "duration": duration}

    def _fit(self, batch: dict[str, Tensor], step: int | None) -> tuple[Tensor, Tensor, Tensor]:
        """The negative log-likelihood of each number in the mels, the durations, and `encode`'s."""
        speaker, bands = self.speaker(batch), self.recipe.n_mels
        encoded = self.network.encode(batch["ids"], self.text_mask(batch), speaker)
        prior = encoded[:, :-1]
        # The last step of an odd length is filled with the silence that pads the batch.
        batch = batch | {"frame_lengths": self._whole_steps(batch["frame_lengths"])}
        frames = batch["frame_lengths"].max().item()
        silence = paddle.to_tensor(self.recipe.silence).expand(
            [len(prior), -1, self.config.model.n_squeeze]
        )
        mel = paddle.concat([batch["mel"], silence], axis=2)[:, :, :frames]
        mask = mask_of(batch["frame_lengths"], frames)
        z, log_det = self.network(mel, mask, speaker)
        with paddle.no_grad(), paddle.amp.auto_cast(enable=False):
            durations = self.search(
                self.guided(log_densities(z, prior) / bands**0.5, batch, step), batch
            )
        errors = surprise(z, *expand(prior, durations).chunk(2, axis=1)) * mask
        return (
            (errors.sum() - log_det.sum()) / (bands * mask.sum()) + HALF_LOG_TAU,
            durations,
            encoded,
        )

    def _whole_steps(self, frames: Tensor) -> Tensor:
        squeeze = self.config.model.n_squeeze
        return (frames + squeeze - 1) // squeeze * squeeze

    def preview(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        _, found, encoded = self._fit(batch, None)
        durations = whole_frames(encoded[:, -1].expm1()).ceil().astype("int64")
        durations[:, -1] += self._whole_steps(durations.sum(1)) - durations.sum(1)
        z = draw_frames(encoded[:, :-1], durations, self.config.synthesis.noise_scale)
        return found, self.network.decode(z, paddle.ones_like(z[:, :1]), self.speaker(batch))


TASK = GlowTTSTask
