"""The test score and the drift, which are measured in one way whichever method made the model."""

import copy
import functools
import json
import os.path
import runpy
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

Example = dict[str, Any]

# Enough prompts at once to keep a processor's matrix products busy while it decodes.
BATCH = 60
# The length of the replies along which drift is measured.
DRIFT_TOKENS = 32


@functools.cache
def fastest_dtype() -> torch.dtype:
    def seconds(dtype: torch.dtype) -> float:
        matrix = torch.ones(768, 768, dtype=dtype)
        return min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))

    return min([torch.float32, torch.bfloat16], key=seconds)


def load(name: str, dtype: torch.dtype, **options: Any) -> PreTrainedModel:
    return AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)


def conversation(example: Example) -> list[dict[str, str]]:
    return [{"role": "user", "content": example["prompt"]}]


class Chat:
    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")

    def prompt(self, example: Example, shots: list[Example]) -> list[int]:
        turns = []
        for shot in shots:
            turns += [*conversation(shot), {"role": "assistant", "content": shot["answer"]}]
        return self.tokenizer.apply_chat_template(
            turns + conversation(example), add_generation_prompt=True, return_dict=False
        )

    def padded(self, sequences: list[list[int]]) -> dict[str, torch.Tensor]:
        return dict(self.tokenizer.pad({"input_ids": sequences}, return_tensors="pt"))

    @torch.inference_mode()
    def replies(self, model: PreTrainedModel, prompts: list[list[int]], max_tokens: int) -> list[list[int]]:
        """Greedy, each with its end token. What all prompts open with is computed once."""
        shared = os.path.commonprefix([prompt[:-1] for prompt in prompts])
        opening = model(torch.tensor([shared]), use_cache=True, logits_to_keep=1).past_key_values
        order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))
        replies: dict[int, list[int]] = {}
        for start in range(0, len(order), BATCH):
            indices = order[start : start + BATCH]
            before = self.padded([shared] * len(indices))
            after = self.padded([prompts[index][len(shared) :] for index in indices])
            inputs = {key: torch.cat([before[key], after[key]], dim=1) for key in after}
            cache = copy.deepcopy(opening)
            cache.batch_repeat_interleave(len(indices))
            output = model.generate(
                **inputs, cache=cache, max_new_tokens=max_tokens, do_sample=False, repetition_penalty=1.0
            )
            for index, reply in zip(indices, output[:, inputs["input_ids"].shape[1] :].tolist()):
                end = self.tokenizer.eos_token_id
                replies[index] = reply[: reply.index(end) + 1] if end in reply else reply
        return [replies[index] for index in range(len(prompts))]

    def reply_logits(self, model: PreTrainedModel, prompts: list[list[int]], replies: list[list[int]]) -> torch.Tensor:
        """One row for each token of each reply, in order: the logits that predict it."""
        inputs = self.padded([prompt + reply[:-1] for prompt, reply in zip(prompts, replies)])
        positions = (inputs["attention_mask"].cumsum(dim=1) - 1).clamp(min=0)
        longest = max(map(len, replies))
        logits = model(**inputs, position_ids=positions, logits_to_keep=longest, use_cache=False).logits
        is_reply = torch.tensor([[at >= longest - len(reply) for at in range(longest)] for reply in replies])
        return logits[is_reply].float()


def exact(completions: list[str], answer: list[str], **_: Any) -> list[float]:
    return [float(reply.strip() == right) for reply, right in zip(completions, answer)]


class Task:
    def __init__(self, folder: str, chat: Chat, max_tokens: int) -> None:
        def rows(name: str) -> list[Example]:
            return [json.loads(line) for line in Path(folder, f"{name}.jsonl").read_bytes().splitlines()]

        self.chat, self.max_tokens = chat, max_tokens
        self.train, self.test, self.shots = rows("train"), rows("test"), rows("shots")
        checker = Path(folder, "reward.py")
        self.reward: Callable[..., list[float]] = runpy.run_path(str(checker))["reward"] if checker.exists() else exact

    def score(self, model: PreTrainedModel, has_shots: bool = False) -> float:
        prompts = [self.chat.prompt(example, self.shots if has_shots else []) for example in self.test]
        replies = self.chat.replies(model, prompts, self.max_tokens)
        texts = self.chat.tokenizer.batch_decode(replies, skip_special_tokens=True)
        columns = {name: [example[name] for example in self.test] for name in self.test[0]}
        return sum(self.reward(prompts=columns.pop("prompt"), completions=texts, **columns)) / len(texts)

    def seconds_to_score(self, model: PreTrainedModel) -> float:
        """An estimate, from one batch of the prompts of middle length."""
        prompts = sorted((self.chat.prompt(example, []) for example in self.test), key=len)
        middle = prompts[max(0, len(prompts) - BATCH) // 2 :][:BATCH]
        began = time.perf_counter()
        self.chat.replies(model, middle, self.max_tokens)
        return (time.perf_counter() - began) * len(prompts) / len(middle)


class Drift:
    """How far a model is from the base along the base's greedy replies. Both are in float32, so rounding adds none."""

    def __init__(self, base: PreTrainedModel, chat: Chat, prompts: list[str]) -> None:
        self.chat = chat
        self.prompts = [chat.prompt({"prompt": prompt}, []) for prompt in prompts]
        self.replies = chat.replies(base, self.prompts, DRIFT_TOKENS)
        self.base = self.log_probabilities(base)

    @torch.inference_mode()
    def log_probabilities(self, model: PreTrainedModel) -> torch.Tensor:
        return self.chat.reply_logits(model, self.prompts, self.replies).log_softmax(dim=1)

    def of(self, model: PreTrainedModel) -> dict[str, float]:
        other = self.log_probabilities(model)
        kl = torch.nn.functional.kl_div(other, self.base, log_target=True, reduction="batchmean")
        # A greedy reply stays the same just when the likeliest token is the same at each of its places.
        differs = (other.argmax(dim=1) != self.base.argmax(dim=1)).split([len(reply) for reply in self.replies])
        return {"kl": kl.item(), "changed": sum(reply.any().item() for reply in differs) / len(differs)}
