"""VITS learns as a variational autoencoder, against discriminators.

A published voice often comes without the parts that only training needs. Trained beside new ones,
it would fall apart, so it stays frozen while they catch up.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import paddle
from paddle import Tensor, nn

from parakeet.alignment import expand, search_durations, sequence_mask
from parakeet.data.batches import Example
from parakeet.data.corpus import Clip
from parakeet.data.utterances import Utterances
from parakeet.models.vits import loss
from parakeet.models.vits.config import VITSConfig
from parakeet.models.vits.network import VITS, draw_prior
from parakeet.training.spectral import Spectrogram
from parakeet.training.tasks import Batch, Preview

IMITATED_FRAMES = 192  # of each sentence


class VITSTask:
    def __init__(self, config: VITSConfig, network: VITS, fresh: Collection[str]) -> None:
        self.config, self.network, self.scaffold = config, network, network.scaffold
        self.utterances = Utterances(config)
        self.spectrogram = Spectrogram(config.data.recipe)
        self.yardstick: object = (config.data.clip_frames, config.training.mel_weight)
        # The duration posterior waits for the thaw. It starts near enough, and through a frozen
        # predictor's steep splines its gradients are so noisy that its loss climbs.
        self.catching_up = [getattr(self.scaffold, part) for part in fresh if part != "durations"]
        self.imitates_until = config.training.imitation_steps * ("posterior" in fresh)
        self.frozen_until = self.imitates_until + config.training.frozen_steps * bool(fresh)

    def probe(self) -> Batch:
        return self.utterances.probe()

    def batch(self, examples: Sequence[Example]) -> Batch:
        return self.utterances.batch(examples)

    def optimizer(self) -> paddle.optimizer.Optimizer:
        rate, parameters = self.config.training.lr, self.network.parameters()
        return paddle.optimizer.AdamW(rate, 0.8, 0.99, 1e-9, parameters, weight_decay=0.01)

    def pace(self, step: int) -> float:
        """Each later stage starts slowly: Adam's step sizes still suit the last one's gradients."""
        training = self.config.training
        if step <= self.imitates_until:
            return training.imitation_lr_factor
        began = self.frozen_until if step > self.frozen_until else self.imitates_until
        return min(1, (step - began) / (training.thaw_steps or 1)) if began else 1

    def losses(self, batch: dict[str, Tensor], step: int | None) -> dict[str, Tensor]:
        frozen = step is not None and step <= self.frozen_until
        _learns(self.network, not frozen)
        for part in self.catching_up:
            _learns(part, True)
        if step is not None and step <= self.imitates_until:
            return self._imitation(batch)

        terms, generated = self._autoencoder(batch)
        total = self.config.training.mel_weight * terms["mel"] + terms["kl"] + terms["duration"]
        if step is not None:
            terms |= self._contest(generated, batch["crop"], frozen)
            total = total + sum(
                terms.get(k, 0) for k in ("discriminator", "adversarial", "feature")
            )
        return {"loss": total} | terms

    def _autoencoder(self, batch: dict[str, Tensor]) -> tuple[dict[str, Tensor], Tensor]:
        network, speaker = self.network, self._speaker(batch)
        text_mask = _mask(batch["token_lengths"], batch["ids"].shape[1])
        hidden, prior = network.text_encoder(batch["ids"], text_mask)

        spectrum = self.spectrogram.magnitudes(batch["audio"])
        mask = _mask(batch["frame_lengths"], spectrum.shape[2])
        mean, log_scale = self.scaffold.posterior(spectrum, mask, speaker)
        z = (mean + log_scale.exp() * paddle.randn(mean.shape)) * mask
        flowed = network.flow(z, mask, speaker)
        with paddle.no_grad(), paddle.amp.auto_cast(enable=False):
            # A NaN is left for the loop to find in the loss, so that it skips the update.
            scores = paddle.nan_to_num(loss.alignment_scores(flowed, prior), 0, 0, 0)
            durations = search_durations(scores, batch["token_lengths"], batch["frame_lengths"])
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
            _learns(judges, False)
            fake = [judge(generated) for judge in judges]
            _learns(judges, True)
            terms["adversarial"] = loss.adversarial_loss(fake)
            terms["feature"] = loss.feature_loss(real, fake)
        return terms

    def _imitation(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The voice speaks, and the posterior encoder learns which latent made the sound."""
        speaker = self._speaker(batch)
        with paddle.no_grad():
            z, mask = self._latent(batch, speaker, 1.0, IMITATED_FRAMES)
            spectrum = self.spectrogram.magnitudes(self.network.decode(z, speaker))
        surprise = loss.surprise(z, *self.scaffold.posterior(spectrum, mask, speaker))
        imitation = (surprise * mask).sum() / mask.sum()
        return {"loss": imitation, "imitation": imitation}

    def _latent(
        self, batch: dict[str, Tensor], speaker: Tensor | None, noise_scale: float, frames: int
    ) -> tuple[Tensor, Tensor]:
        """What the voice would give its decoder for the batch's text, up to `frames`; its mask."""
        size, tokens = batch["ids"].shape
        text_mask = _mask(batch["token_lengths"], tokens)
        noise = paddle.randn([size, 2, tokens]) * self.config.synthesis.duration_noise_scale
        encoded = self.network.encode(batch["ids"], text_mask, noise, speaker)
        durations = paddle.nan_to_num(encoded[:, -1].exp()).ceil().clip(1, 100) * text_mask[:, 0]
        drawn = draw_prior(encoded[:, :-1], durations, noise_scale)[:, :, :frames]
        mask = _mask(durations.sum(axis=1).astype("int64"), drawn.shape[2])
        return self.network.latent(drawn * mask, mask, speaker), mask

    def previews(self, clips: Sequence[Clip]) -> Iterator[Preview]:
        for clip in clips:
            arrays = self.batch([Example(clip, np.random.default_rng(0))])
            batch = {name: paddle.to_tensor(array) for name, array in arrays.items()}
            speaker, longest = self._speaker(batch), 2 * int(arrays["frame_lengths"][0])
            z, _ = self._latent(batch, speaker, self.config.synthesis.noise_scale, longest)
            yield Preview(self.network.decode(z, speaker)[0].numpy(), arrays["audio"][0])

    def _speaker(self, batch: dict[str, Tensor]) -> Tensor | None:
        if "d_vectors" in batch:
            return batch["d_vectors"].unsqueeze(2)
        return (
            self.network.speakers(batch["speakers"]).unsqueeze(2) if "speakers" in batch else None
        )


def _mask(lengths: Tensor, size: int) -> Tensor:
    return sequence_mask(lengths, size).astype("float32").unsqueeze(1)


def _learns(layer: nn.Layer, learns: bool) -> None:
    for parameter in layer.parameters():
        parameter.stop_gradient = not learns


TASK = VITSTask
