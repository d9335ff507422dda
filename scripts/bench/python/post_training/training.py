"""The peers that train: LoRA on the answers, and TRL's GRPO on a score. Each trains until its clock runs out."""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from torch.optim import AdamW
from torch.optim.lr_scheduler import LambdaLR
from transformers import PreTrainedModel, TrainerCallback, TrainerControl
from trl import GRPOConfig, GRPOTrainer

from measures import Task, conversation, fastest_dtype

# The rates are high and the batches small, since a minute on two cores allows only some dozens of steps.
RANK = 16
LORA_RATE, LORA_BATCH = 1e-3, 8
GRPO_RATE, GRPO_PROMPTS, GRPO_GROUP = 1e-3, 2, 8
# The share of the time over which the learning rate rises. It then falls in a line to zero.
WARM_UP = 0.1


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.began, self.steps = seconds, time.perf_counter(), 0

    def elapsed(self) -> float:
        return time.perf_counter() - self.began

    @contextmanager
    def stopped(self) -> Iterator[None]:
        since = time.perf_counter()
        yield
        self.began += time.perf_counter() - since

    def progress(self) -> float:
        """The share of the time that will be gone in the middle of the next step. Training ends at 1."""
        return self.elapsed() * (1 + 0.5 / max(self.steps, 1)) / self.seconds if self.seconds > 0 else 1

    def rate(self, _step: int) -> float:
        # The first step has a rate above zero, since a run may have only a few.
        return max(0, min(0.3 + 0.7 * self.progress() / WARM_UP, (1 - self.progress()) / (1 - WARM_UP)))


def with_adapter(base: PreTrainedModel) -> PeftModel:
    config = LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules="all-linear", task_type="CAUSAL_LM")
    return get_peft_model(base, config)


def optimizers(model: PeftModel, rate: float, clock: Clock) -> tuple[AdamW, LambdaLR]:
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = AdamW(trained, lr=rate, weight_decay=0, fused=True)
    return optimizer, LambdaLR(optimizer, clock.rate)


def batches(lengths: list[int]) -> Iterator[list[int]]:
    """Shuffled anew each epoch. Among every few batches, like lengths go together, so that little is padding."""
    pool = 6 * LORA_BATCH
    while True:
        order = random.sample(range(len(lengths)), len(lengths))
        for start in range(0, len(order), pool):
            near = sorted(order[start : start + pool], key=lengths.__getitem__)
            cut = [near[at : at + LORA_BATCH] for at in range(0, len(near), LORA_BATCH)]
            yield from random.sample(cut, len(cut))


def lora(model: PeftModel, task: Task, clock: Clock, after_step: Callable[[], None]) -> None:
    """A plain loop, with logits and a loss only for the answer and its end token."""
    chat, (optimizer, schedule) = task.chat, optimizers(model, LORA_RATE, clock)
    prompts = [chat.prompt(example, []) for example in task.train]
    answers = [
        [*chat.tokenizer.encode(example["answer"], add_special_tokens=False), chat.tokenizer.eos_token_id]
        for example in task.train
    ]
    order = batches([len(prompt) + len(answer) for prompt, answer in zip(prompts, answers)])
    while clock.progress() < 1:
        batch = next(order)
        with torch.autocast("cpu", enabled=fastest_dtype() == torch.bfloat16):
            logits = chat.reply_logits(model, [prompts[at] for at in batch], [answers[at] for at in batch])
        targets = torch.tensor([token for at in batch for token in answers[at]])
        torch.nn.functional.cross_entropy(logits, targets).backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
        optimizer.step()
        optimizer.zero_grad()
        clock.steps += 1
        schedule.step()
        after_step()


def grpo(model: PeftModel, task: Task, clock: Clock, after_step: Callable[[], None]) -> None:
    class OnTheClock(TrainerCallback):
        def on_step_end(self, _args: Any, _state: Any, control: TrainerControl, **_: Any) -> None:
            clock.steps += 1
            after_step()
            control.should_training_stop = clock.progress() >= 1

    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            output_dir=folder,
            seed=torch.initial_seed(),
            use_cpu=True,
            bf16=fastest_dtype() == torch.bfloat16,
            activation_checkpointing=False,
            per_device_train_batch_size=GRPO_PROMPTS * GRPO_GROUP,
            num_generations=GRPO_GROUP,
            max_completion_length=task.max_tokens,
            # The clock ends the run long before.
            max_steps=1_000_000,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        GRPOTrainer(
            model=model,
            args=config,
            reward_funcs=task.reward,
            train_dataset=Dataset.from_list([{**example, "prompt": conversation(example)} for example in task.train]),
            processing_class=task.chat.tokenizer,
            optimizers=optimizers(model, GRPO_RATE, clock),
            callbacks=[OnTheClock()],
        ).train()
