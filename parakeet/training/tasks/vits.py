"""VITS learns as a variational autoencoder, against discriminators.

A published voice often comes without the parts that only training needs. Trained beside new ones,
it would fall apart, so it waits while they catch up.
"""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import paddle
from paddle import Tensor

from parakeet.alignment import expand
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.models.registry import weights_of
from parakeet.models.vits import loss
from parakeet.models.vits.config import VITSConfig
from parakeet.models.vits.network import VITS
from parakeet.modules.gaussian import draw_frames, log_densities
from parakeet.training.spectral import Spectrogram
from parakeet.training.tasks import Batch, Preview, learns
from parakeet.training.tasks.aligned import VoiceTask, mask_of, whole_frames
from parakeet.training.tasks.vits_imitation import Imitation, pitch_ratio

log = logging.getLogger(__name__)

IMITATED_FRAMES, ANCHOR_FRAMES = 128, 96  # of each sentence
PITCH_CLIPS = 8  # whose pitch is measured, as recorded and as the voice says them
GLIDE = 0.7  # the share of the imitation in which the pitch moves; in the rest it settles
GLIDE_RATE = 2.5  # of the decoder's first layer then: slower buzzes, and faster slurs the words


def _scale_rate(part: paddle.nn.Layer, factor: float) -> None:
    for parameter in part.parameters():
        parameter.optimize_attr["learning_rate"] = factor


class VITSTask(VoiceTask):
    config: VITSConfig

    def __init__(self, config: VITSConfig, network: VITS, notes: dict[str, Any]) -> None:
        super().__init__(config, network, notes)
        self.scaffold, fresh = network.scaffold, notes.get("fresh", [])
        self.spectrogram, self.imitation = Spectrogram(self.recipe), Imitation(network, config)
        self.yardstick = (config.data.clip_frames, config.training.mel_weight)
        # The duration posterior waits for the thaw. It starts near enough, and through a frozen
        # predictor's steep splines its gradients are so noisy that its loss climbs.
        self.catching_up = [getattr(self.scaffold, part) for part in fresh if part != "durations"]
        self.imitates_until = config.training.imitation_steps * ("posterior" in fresh)
        self.frozen_until = self.imitates_until + config.training.frozen_steps * bool(fresh)

    @property
    def cautious(self) -> bool:
        """Whether `begin` found that the posterior encoder starts from nothing."""
        return "pitch_ratio" in self.notes

    @property
    def decoder_until(self) -> int:
        return self.frozen_until + self.config.training.decoder_steps * (self.cautious)

    @property
    def flow_until(self) -> int:
        return self.decoder_until + self.config.training.flow_steps * self.cautious

    @paddle.no_grad()
    def begin(self, clips: Sequence[Clip], agree: Callable[[float], float]) -> None:
        if "posterior" not in self.notes.get("fresh", []):
            return
        ratio = 1.0
        if (
            self.imitates_until and not self.config.model.speaker_channels
        ):  # speakers share the layer
            batches = [self.one(clip) for clip in clips[:: math.ceil(len(clips) / PITCH_CLIPS)]]
            corpus = [batch["audio"][0].numpy() for batch in batches]
            ratio = pitch_ratio(list(map(self._say, batches)), corpus, self.recipe.sample_rate)
        self.notes["pitch_ratio"] = ratio = agree(ratio)
        if ratio != 1:
            self.kept = weights_of(self.network.decoder)
            log.info("the voice's pitch glides to %.2f times its own, toward the corpus's", ratio)

    def probe(self) -> Batch:
        return self._with_crops(super().probe(), [np.random.default_rng(0)])

    def batch(self, examples: Sequence[Example]) -> Batch:
        return self._with_crops(super().batch(examples), [example.rng for example in examples])

    def _with_crops(self, batch: Batch, rngs: list[np.random.Generator]) -> Batch:
        """Adds a random crop of each clip, and the numbers of its frames."""
        hop, size = self.recipe.hop_length, self.config.data.clip_frames
        audio = np.pad(batch["audio"], [(0, 0), (0, max(size * hop - batch["audio"].shape[1], 0))])
        pairs = zip(batch["frame_lengths"], rngs, strict=True)
        starts = [rng.integers(max(frames - size, 0) + 1) for frames, rng in pairs]
        crops = [x[start * hop :][: size * hop] for x, start in zip(audio, starts, strict=True)]
        numbers = np.add.outer(starts, np.arange(size)).astype(np.int64)
        return batch | {"audio": audio, "crop": np.stack(crops), "crop_frames": numbers}

    def optimizer(self) -> paddle.optimizer.Optimizer:
        network, training = self.network, self.config.training
        if self.cautious:
            for part in (network.text_encoder, network.flow, network.duration_predictor):
                _scale_rate(part, training.prior_lr_factor)
        return paddle.optimizer.AdamW(
            training.lr, 0.8, 0.99, 1e-9, network.parameters(), weight_decay=0.01
        )

    def pace(self, step: int) -> float:
        """Each later stage starts slowly: Adam's step sizes still suit the last one's gradients."""
        training = self.config.training
        if step <= self.imitates_until:
            settling = (1 - step / self.imitates_until) / (1 - GLIDE) if self.kept else 1
            return min(1, max(settling, 0.1))
        ends = (self.imitates_until, self.frozen_until, self.decoder_until, self.flow_until)
        began = max(end for end in ends if end < step)
        return min(1, (step - began) / (training.thaw_steps or 1)) if began else 1

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        frozen = step is not None and step <= self.frozen_until
        learns(self.network, step is None or step > self.flow_until)
        learns(self.network.flow, step is None or step > self.decoder_until)
        if self.config.model.speakers:
            learns(self.network.speakers, not frozen)
        for part in (self.network.decoder, self.scaffold.discriminator):
            learns(part, not frozen)
        for part in self.catching_up:
            learns(part, True)
        imitating = step is not None and step <= self.imitates_until
        _scale_rate(self.scaffold.posterior, self.config.training.imitation_lr_factor**imitating)
        _scale_rate(self.network.decoder.pre, GLIDE_RATE**imitating)
        if step and imitating:
            return self._imitation(batch, step)

        terms, generated = self._autoencoder(batch)
        total = self.config.training.mel_weight * terms["mel"] + terms["kl"] + terms["duration"]
        if step is not None:
            terms |= self._contest(generated, batch["crop"], frozen)
            total = total + sum(
                terms.get(k, 0) for k in ("discriminator", "adversarial", "feature")
            )
        if step and not frozen and self.kept and (weight := self._anchor_weight(step)):
            with paddle.no_grad():
                z, mask = self._latent(batch, None, 1.0, ANCHOR_FRAMES)
                sound = self.imitation.moved_sound(z, self.kept, self.notes["pitch_ratio"])
            terms["anchor"] = self.imitation.anchor_loss(z, mask, sound)
            total = total + weight * terms["anchor"]
        return {"loss": total} | terms

    def _anchor_weight(self, step: int) -> float:
        """As much as the mel loss while the decoder learns alone; then it fades away."""
        training = self.config.training
        faded = (step - self.decoder_until) / (training.flow_steps or 1)
        return training.mel_weight * min(1, max(0, 1 - faded))

    def _autoencoder(self, batch: dict[str, Tensor]) -> tuple[dict[str, Tensor], Tensor]:
        network, speaker = self.network, self.speaker(batch)
        text_mask = self.text_mask(batch)
        hidden, prior = network.text_encoder(batch["ids"], text_mask)

        spectrum = self.spectrogram.magnitudes(batch["audio"])
        mask = mask_of(batch["frame_lengths"], spectrum.shape[2])
        mean, log_scale = self.scaffold.posterior(spectrum, mask, speaker)
        z = (mean + log_scale.exp() * paddle.randn(mean.shape)) * mask
        flowed = network.flow(z, mask, speaker)
        with paddle.no_grad(), paddle.amp.auto_cast(enable=False):
            durations = self.search(log_densities(flowed, prior), batch)
        by_frame = expand(prior, durations)
        kept = slice(by_frame.shape[2])  # a batch of short clips is padded to one crop

        picked = batch["crop_frames"].unsqueeze(1).expand([-1, z.shape[1], -1])
        generated = network.decode(paddle.take_along_axis(z, picked, axis=2), speaker)
        mels = [self.spectrogram.log_mel(audio) for audio in (generated, batch["crop"])]
        return {
            "mel": (mels[0] - mels[1]).abs().mean(),
            "kl": loss.kl_loss(flowed[..., kept], log_scale[..., kept], by_frame, mask[..., kept]),
            "duration": self._duration_loss(hidden, durations, text_mask, speaker),
        }, generated

    def _duration_loss(
        self, hidden: Tensor, durations: Tensor, mask: Tensor, speaker: Tensor | None
    ) -> Tensor:
        """Its gradient stops at the predictor's inputs."""
        predictor, target = (
            self.network.duration_predictor,
            durations.astype("float32").unsqueeze(1),
        )
        speaker = speaker.detach() if speaker is not None and self.network.by_speaker else None
        if self.network.stochastic:
            context = predictor.context(hidden.detach(), mask, speaker)
            errors = self.scaffold.durations(predictor, context, target, mask)
        else:
            predicted = predictor(hidden.detach(), mask, speaker).astype("float32")
            errors = (predicted - target.clip(min=1).log()).square() * mask
        return errors.sum() / mask.sum()

    def _contest(self, generated: Tensor, recording: Tensor, frozen: bool) -> dict[str, Tensor]:
        """Each side's terms reach only its own weights, so one backward pass serves both."""
        judges = self.scaffold.discriminator
        real, fake = ([judge(x) for judge in judges] for x in (recording, generated.detach()))
        terms = {"discriminator": loss.discriminator_loss(real, fake)}
        if not frozen:
            learns(judges, False)
            fake = [judge(generated) for judge in judges]
            learns(judges, True)
            terms["adversarial"] = loss.adversarial_loss(fake)
            terms["feature"] = loss.feature_loss(real, fake)
        return terms

    def _imitation(self, batch: dict[str, Tensor], step: int) -> dict[str, Tensor]:
        speaker, imitation = self.speaker(batch), self.imitation
        with paddle.no_grad():
            z, mask = self._latent(batch, speaker, 1.0, IMITATED_FRAMES)
            if not self.kept:
                sound = self.network.decode(z, speaker)
            else:
                share = min(1, step / (GLIDE * self.imitates_until))
                sound = imitation.moved_sound(z, self.kept, self.notes["pitch_ratio"] ** share)
        terms = {"imitation": imitation.posterior_loss(z, mask, sound, speaker)}
        if self.kept:
            learns(self.network.decoder, True)
            terms["pitch"] = imitation.pitch_loss(z, mask, sound)
        return {"loss": paddle.add_n(list(terms.values()))} | terms

    def _latent(
        self, batch: dict[str, Tensor], speaker: Tensor | None, noise_scale: float, frames: int
    ) -> tuple[Tensor, Tensor]:
        """What the voice would give its decoder for the batch's text, up to `frames`; its mask."""
        size, tokens = batch["ids"].shape
        text_mask = self.text_mask(batch)
        noise = paddle.randn([size, 2, tokens]) * self.config.synthesis.duration_noise_scale
        encoded = self.network.encode(batch["ids"], text_mask, noise, speaker)
        durations = whole_frames(encoded[:, -1].exp()).ceil() * text_mask[:, 0]
        drawn = draw_frames(encoded[:, :-1], durations, noise_scale)[:, :, :frames]
        mask = mask_of(durations.sum(axis=1).astype("int64"), drawn.shape[2])
        return self.network.latent(drawn * mask, mask, speaker), mask

    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]:
        for batch in map(self.one, clips):
            yield Preview(self._say(batch), batch["audio"][0].numpy())

    def _say(self, batch: dict[str, Tensor]) -> np.ndarray:
        speaker, longest = self.speaker(batch), 2 * batch["frame_lengths"].item()
        z, _ = self._latent(batch, speaker, self.config.synthesis.noise_scale, longest)
        return self.network.decode(z, speaker)[0].numpy()


TASK = VITSTask
