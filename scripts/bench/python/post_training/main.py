"""Answers each line of JSON with another, so that the imports and the base's replies are paid for once."""

import functools
import json
import sys
import time
from contextlib import redirect_stdout
from typing import Any

import torch
import transformers
from peft import PeftModel, get_peft_model_state_dict, set_peft_model_state_dict

import training
from measures import Chat, Drift, Task, fastest_dtype, load

# The steps after which a peer's path is measured. They are close at first, where it gains most.
PATH_STEPS = {2, 4, 8, 16, 32, 64}

chat_of = functools.cache(Chat)


@functools.cache
def drift_of(model: str, prompts: tuple[str, ...]) -> Drift:
    return Drift(load(model, torch.float32), chat_of(model), list(prompts))


@functools.cache
def task_of(model: str, folder: str, max_tokens: int) -> Task:
    return Task(folder, chat_of(model), max_tokens)


@functools.cache
def seconds_to_score(model: str, task: Task) -> float:
    return task.seconds_to_score(load(model, fastest_dtype()))


def merged(model: PeftModel, dtype: torch.dtype) -> transformers.PreTrainedModel:
    """Built on a fresh base, since a copy would keep the reduced precision that a trainer sets on its model."""
    fresh = training.with_adapter(load(model.name_or_path, dtype))
    set_peft_model_state_dict(fresh, get_peft_model_state_dict(model, save_embedding_layers=False))
    return fresh.merge_and_unload().eval()


def trained(job: dict[str, Any], task: Task, drift: Drift) -> dict[str, Any]:
    """The clock covers loading the model, training it and scoring the test set."""
    dtype, path = fastest_dtype(), []
    transformers.set_seed(job["seed"])
    clock = training.Clock(job["seconds"] - seconds_to_score(job["model"], task))
    # The estimate has fetched the model, so no time goes on asking the Hub.
    model = training.with_adapter(load(job["model"], dtype, local_files_only=True))

    def measured() -> dict[str, Any]:
        # The copy is made only so that training can go on, so its time is not counted.
        seconds, copied = clock.elapsed(), merged(model, dtype)
        scoring = time.perf_counter()
        score = task.score(copied)
        seconds += time.perf_counter() - scoring
        return {"score": score, "seconds": seconds, "steps": clock.steps, **drift.of(merged(model, torch.float32))}

    def after_step() -> None:
        if job["hasPath"] and clock.steps in PATH_STEPS:
            with clock.stopped():
                path.append(measured())

    {"lora": training.lora, "grpo": training.grpo}[job["method"]](model, task, clock, after_step)
    return {**measured(), "path": path}


def answer(job: dict[str, Any]) -> dict[str, Any]:
    task = task_of(job["model"], job["task"], job["maxTokens"])
    if job["method"] == "few-shot":
        return {"score": task.score(load(job["model"], fastest_dtype()), has_shots=True)}
    drift = drift_of(job["model"], tuple(job["unrelated"]))
    if job["method"] == "exported":
        model = load(job["checkpoint"], torch.float32)
        return {"score": task.score(model), **drift.of(model)}
    return trained(job, task, drift)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print("ready", flush=True)
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            result = answer(json.loads(line))
        print(json.dumps(result), flush=True)
