"""`finetune`: a transformer trained on the distributions, then averaged with `auto`, which errs differently."""

import copy
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

from pipeline.catalogue import DEFAULT_ENCODER, DEFAULT_TRANSFORMER
from pipeline.counts import information, mean_distribution, shares, softmax
from pipeline.errors import PldlError
from pipeline.evaluation.metrics import log_loss
from pipeline.predictors.base import NO_EXTRAS, Extras, Predictor
from pipeline.predictors.blend import Blend
from pipeline.predictors.embedding import MOST_CHARACTERS, MOST_TOKENS
from pipeline.predictors.hub import downloading
from pipeline.runtime import cores, log, progress
from pipeline.texts import checked_texts

try:
    import torch
    import transformers
except ImportError as error:
    raise PldlError(
        "finetune needs PyTorch and transformers: run `make install-all`, or install pldl[finetune]"
    ) from error

BATCH_SIZE = 16
PATIENCE = 2
WARMUP_SHARE = 0.1
DEV_EVERY = 8


class Finetune(Predictor):
    """Parameters
    ----------
    transformer : any Hugging Face encoder, as a name with an optional `@revision`, or a folder.
    most_epochs : training stops sooner once the loss on dev has not fallen for two epochs.
    """

    def __init__(
        self,
        transformer: str = DEFAULT_TRANSFORMER,
        encoder: str = DEFAULT_ENCODER,
        most_epochs: int = 5,
        ordinal: bool = False,
        seed: int = 0,
    ) -> None:
        self.transformer = transformer
        self.encoder = encoder
        self.most_epochs = most_epochs
        self.ordinal = ordinal
        self.seed = seed

    def fit(self, texts: Sequence[str], counts: np.ndarray, extras: Extras = NO_EXTRAS) -> Self:
        texts = checked_texts(texts)
        self.blend_ = Blend(self.encoder, self.ordinal, self.seed).fit(texts, counts, extras)
        assert self.blend_.held_out_ is not None
        # A small dev set of its own: a split's dev part would cost a third of the training rows.
        dev = NO_EXTRAS.dev_rows(texts, self.seed, DEV_EVERY)
        name, _, revision = self.transformer.partition("@")
        with downloading(self.transformer, "Check `transformer` or --transformer, which can also name a folder"):
            self._open(name, revision or None)
        torch.manual_seed(self.seed)
        self.head_ = torch.nn.Linear(self.body_.config.hidden_size, counts.shape[1], device=self.body_.device)
        self.head_.weight.data.zero_()
        self.head_.bias.data.copy_(torch.tensor(np.log(mean_distribution(counts))))
        raw, weights = shares(counts), information(counts)
        dev_logits = self._train(self._token_ids(texts), raw, weights, dev)
        parts = np.stack([dev_logits, np.log(self.blend_.held_out_[dev])], axis=-1)
        self.mix_ = minimize(
            lambda mix: weights[dev] @ log_loss(raw[dev], softmax(parts @ mix)) + 5 * ((mix - 0.5) ** 2).sum(),
            [0.5, 0.5],
        ).x
        self.held_out_ = np.full(raw.shape, np.nan)
        self.held_out_[dev] = softmax(parts @ self.mix_)
        return self

    def predict_proba(self, texts: Sequence[str], embeddings: np.ndarray | None = None) -> np.ndarray:
        texts = checked_texts(texts)
        parts = [self._logits(self._token_ids(texts)), np.log(self.blend_.predict_proba(texts, embeddings))]
        return softmax(np.stack(parts, axis=-1) @ self.mix_)

    def save(self, folder: Path) -> None:
        self.blend_.save(folder)
        self.body_.save_pretrained(folder / "transformer")
        self.tokenizer_.save_pretrained(folder / "transformer")
        head = {name: value.cpu().numpy() for name, value in self.head_.state_dict().items()}
        np.savez(folder / "finetune.npz", allow_pickle=False, mix=self.mix_, **head)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls()
        model.blend_ = Blend.load(folder)
        model._open(str(folder / "transformer"), None, use_safetensors=True)
        with np.load(folder / "finetune.npz") as arrays:
            model.mix_ = arrays["mix"]
            model.head_ = torch.nn.Linear(*arrays["weight"].shape[::-1], device=model.body_.device)
            model.head_.load_state_dict({name: torch.tensor(arrays[name]) for name in ("weight", "bias")})
        return model

    def _open(self, name: str, revision: str | None, **options: Any) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(cores())
        source = {"revision": revision, "trust_remote_code": False}
        self.tokenizer_: Any = transformers.AutoTokenizer.from_pretrained(name, **source)
        body: Any = transformers.AutoModel.from_pretrained(name, dtype=torch.float32, **source, **options)
        self.body_: Any = body.to("cuda" if torch.cuda.is_available() else "cpu")

    def _token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        cut = [text[:MOST_CHARACTERS] for text in texts]
        return self.tokenizer_(cut, truncation=True, max_length=MOST_TOKENS)["input_ids"] if cut else []

    def _forward(self, ids: Sequence[list[int]]) -> torch.Tensor:
        batch = self.tokenizer_.pad({"input_ids": list(ids)}, return_tensors="pt").to(self.body_.device)
        mask = batch["attention_mask"][..., None]
        return self.head_((self.body_(**batch).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1))

    def _logits(self, ids: Sequence[list[int]]) -> np.ndarray:
        self.body_.eval()
        logits = np.empty((len(ids), self.head_.out_features))
        order = np.argsort(list(map(len, ids)))
        with torch.no_grad():
            for start in range(0, len(ids), 2 * BATCH_SIZE):
                rows = order[start : start + 2 * BATCH_SIZE]
                logits[rows] = self._forward([ids[row] for row in rows]).cpu().numpy()
        return logits

    def _train(self, ids: list[list[int]], raw: np.ndarray, weights: np.ndarray, dev: np.ndarray) -> np.ndarray:
        """Leaves the best epoch's weights in place, and returns its logits on dev."""
        rng, train, device = np.random.default_rng(self.seed), np.flatnonzero(~dev), self.body_.device
        whole = torch.nn.ModuleList([self.body_, self.head_])
        self.body_.get_input_embeddings().requires_grad_(
            False
        )  # few texts cannot improve them, and they are most of Adam's work
        rate = 1e-4 * (384 / self.body_.config.hidden_size) ** 1.5  # wider encoders need smaller steps
        groups = [{"params": self.body_.parameters(), "lr": rate}, {"params": self.head_.parameters(), "lr": 2e-3}]
        optimizer = torch.optim.AdamW(groups, fused=True)
        steps = self.most_epochs * math.ceil(len(train) / BATCH_SIZE)
        schedule = transformers.get_linear_schedule_with_warmup(optimizer, int(WARMUP_SHARE * steps), steps)
        targets = torch.tensor(raw * weights[:, None], dtype=torch.float32, device=device)
        half = torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
        self.dev_loss_: list[float] = []
        for epoch in range(self.most_epochs):
            self.body_.train()
            for rows in progress(list(_batches(train, ids, rng)), f"epoch {epoch + 1}"):
                with torch.autocast(device.type, torch.bfloat16, enabled=half):
                    logits = self._forward([ids[row] for row in rows])
                (-(targets[rows] * logits.float().log_softmax(dim=1)).sum() / BATCH_SIZE).backward()
                torch.nn.utils.clip_grad_norm_(whole.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            dev_logits = self._logits([ids[row] for row in np.flatnonzero(dev)])
            self.dev_loss_.append(float(np.average(log_loss(raw[dev], softmax(dev_logits)), weights=weights[dev])))
            log.info(f"  finetune: loss {self.dev_loss_[-1]:.4f} on dev after epoch {epoch + 1}")
            if not math.isfinite(self.dev_loss_[-1]):
                raise PldlError("fine-tuning diverged: its loss on dev is not a number")
            if np.argmin(self.dev_loss_) == epoch:
                best_state, best_logits = copy.deepcopy(whole.state_dict()), dev_logits
            elif epoch - np.argmin(self.dev_loss_) >= PATIENCE:
                break
        whole.load_state_dict(best_state)
        return best_logits


def _batches(rows: np.ndarray, ids: Sequence[list[int]], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Random batches of texts of about one length."""
    order = rows[np.argsort([len(ids[row]) for row in rows] * rng.uniform(0.85, 1.15, len(rows)))]
    for start in rng.permutation(range(0, len(rows), BATCH_SIZE)):
        yield order[start : start + BATCH_SIZE]
