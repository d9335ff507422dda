"""Calls a reward function as TRL's GRPOTrainer does. Each line in is a batch, and each line out is its answer."""

from __future__ import annotations

import asyncio
import functools
import importlib
import importlib.util
import inspect
import json
import math
import os
import reprlib
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

Reward = Callable[..., Any]
HOST = os.path.abspath(__file__)
LIBRARIES = tuple(os.path.join(prefix, "lib").lower() + os.sep for prefix in (sys.prefix, sys.base_prefix))
# A function that takes one of these is a reward, and no helper.
REWARD_PARAMETERS = {"completions", "completion_ids"}
NOT_COLUMNS = {"prompt", "completion", "completion_ids"}
CELL_TYPES = {"int": int, "float": float, "bool": lambda cell: cell.strip().lower() == "true", "str": str}


class Refusal(Exception):
    """A message for the user that is whole as it is."""


class NoTokens:
    """Stands for the token ids of a reply that came as text."""

    def refuse(self, *_: Any) -> NoReturn:
        raise NotImplementedError("completion_ids are not known for a hosted model, whose server sends only text")

    __len__ = __iter__ = __getitem__ = refuse


def load(path: Path) -> ModuleType:
    """Its neighbours and the current folder can be imported, and in a package so can its relatives."""
    root, names = path.parent, [path.stem]
    while (root / "__init__.py").exists() and root != root.parent:
        root, names = root.parent, [root.name, *names]
    sys.path[:1] = [str(path.parent)]
    sys.path += [os.getcwd(), str(root)]
    sys.argv = [str(path)]
    name = ".".join(names)
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    spec.loader.exec_module(module)
    return module


def parameters_of(function: Reward) -> Mapping[str, inspect.Parameter] | None:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return None


def is_reward(value: Any) -> bool:
    return callable(value) and not inspect.isclass(value) and bool(REWARD_PARAMETERS & set(parameters_of(value) or ()))


def code_of(function: Reward) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


def choose(module: ModuleType, name: str, shown: str) -> tuple[str, Reward]:
    public = {key: value for key, value in vars(module).items() if not key.startswith("_")}
    rewards = {key: value for key, value in public.items() if is_reward(value)}
    listed = f"Its reward functions are: {', '.join(rewards)}."
    if name:
        function = getattr(module, name, None)
        if inspect.isclass(function):
            raise Refusal(f"{name} is a class. Make an object of it in {shown}, and name that.")
        if not callable(function):
            raise Refusal(f"{shown} has no function {name}. {listed if rewards else ''}".strip())
        return name, function
    if "reward" in rewards or len({id(value) for value in rewards.values()}) == 1:
        name = "reward" if "reward" in rewards else next(iter(rewards))
        return name, rewards[name]
    if rewards:
        raise Refusal(f"{listed} Name each that you want, as in --score {shown}:{next(iter(rewards))}.")
    raise Refusal(
        f"{shown} has no function that takes completions, such as reward(completions, **kwargs). "
        f'If it is a program that answers lines of JSON, give --score "python {shown}".'
    )


def place(file: str, line: int | None) -> str:
    inside = os.path.abspath(file).startswith(os.getcwd() + os.sep)
    return f"{os.path.relpath(file) if inside else file}, line {line}"


def describe(error: BaseException) -> str:
    """The error, at the innermost line of the user's own code."""
    if isinstance(error, Refusal):
        return str(error)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if os.path.abspath(frame.filename) != HOST and not frame.filename.startswith("<")
    ]
    own = [frame for frame in frames if not frame.filename.lower().startswith(LIBRARIES)] or frames
    text = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and os.path.isfile(error.filename or ""):
        return f"{place(error.filename, error.lineno)}: {type(error).__name__}: {error.msg}"
    if isinstance(error, ModuleNotFoundError):
        text += f". Install it for {sys.executable}, or activate the environment that has it"
    return f"{place(own[-1].filename, own[-1].lineno)}: {text}" if own else text


class Caller:
    def __init__(self, name: str, function: Reward) -> None:
        self.function = function
        self.parameters = parameters_of(function)
        code = code_of(function)
        self.title = f"{place(code.co_filename, code.co_firstlineno)}: {name}" if code else name
        # A client that an async function keeps is bound to one loop.
        self.loop = asyncio.new_event_loop()

    def answer(self, batch: dict[str, Any]) -> dict[str, Any]:
        rows, types = batch["rows"], batch["types"]
        names = [name for name in batch["columns"] if name not in NOT_COLUMNS]
        known = f"The examples' other columns are: {', '.join(names) or 'none'}."
        step, steps = batch["step"], batch["steps"]
        keywords = {
            **{name: [typed(row.get(name), types.get(name)) for row in rows] for name in names},
            "prompts": batch["prompts"],
            "completions": batch["completions"],
            "completion_ids": [NoTokens() if ids is None else ids for ids in batch["tokens"]],
            "trainer_state": trainer_state(step, steps),
            "log_extra": ignore,
            "log_metric": ignore,
        }
        try:
            result = self.function(**self.accepted(keywords, known))
            if inspect.isawaitable(result):
                result = self.loop.run_until_complete(result)
            return {"verdicts": [self.verdict(value) for value in self.listed(result, len(rows))]}
        except KeyError as error:
            return {"error": f"{describe(error)}. {known}"}
        except (Exception, SystemExit) as error:
            return {"error": describe(error), "mayBeTheReply": not isinstance(error, (Refusal, NotImplementedError))}

    def accepted(self, keywords: dict[str, Any], known: str) -> dict[str, Any]:
        if self.parameters is None:
            return keywords
        named = [each for each in self.parameters.values() if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        # A decorator may supply an argument of the function that it wraps.
        if not hasattr(self.function, "__wrapped__"):
            for each in named:
                if each.default is each.empty and each.name not in keywords:
                    raise Refusal(f'{self.title} needs the column "{each.name}". {known}')
        if any(each.kind is each.VAR_KEYWORD for each in self.parameters.values()):
            return keywords
        return {name: value for name, value in keywords.items() if name in self.parameters}

    def listed(self, result: Any, count: int) -> list[Any]:
        values = result.tolist() if hasattr(result, "tolist") else result
        if not isinstance(values, (list, tuple, range, Iterator)):
            raise Refusal(f"{self.title} returned {reprlib.repr(result)}. Return a list of numbers.")
        values = list(values)
        if len(values) != count:
            raise Refusal(f"{self.title} returned a list of {len(values)} for {count} completions.")
        return values

    def verdict(self, value: Any) -> dict[str, Any]:
        try:
            number = math.nan if value is None else math.inf if isinstance(value, (str, bytes)) else float(value)
        except (TypeError, ValueError, RuntimeError, OverflowError):
            number = math.inf
        if math.isinf(number):
            error = f"{self.title} gave {reprlib.repr(value)}, which is no finite number or None"
            return {"score": None, "error": error}
        # TRL makes no difference between NaN and None.
        return {"score": None if math.isnan(number) else number}


def typed(cell: Any, kind: str | None) -> Any:
    """A table's cell as its column's type. An empty one is None."""
    if kind is None or not isinstance(cell, str):
        return cell
    try:
        return CELL_TYPES[kind](cell) if cell else None
    except ValueError:
        return cell


def trainer_state(step: int, steps: int) -> SimpleNamespace:
    """The fields of transformers' TrainerState that have a meaning here."""
    return SimpleNamespace(
        global_step=step,
        max_steps=steps,
        epoch=step / steps,
        num_train_epochs=1,
        log_history=[],
        is_local_process_zero=True,
        is_world_process_zero=True,
    )


def ignore(*_: Any, **__: Any) -> None:
    pass


def main(path: str, name: str, shown: str) -> None:
    # The protocol gets descriptors of its own, so that nothing which the reward prints or reads can touch it.
    batches = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.dont_write_bytecode = True

    def send(answer: dict[str, Any]) -> None:
        print(json.dumps(answer), file=answers, flush=True)

    try:
        name, function = choose(load(Path(path)), name, shown)
    except (Exception, SystemExit) as error:
        return send({"error": describe(error)})
    caller = Caller(name, function)
    send({"name": name})
    for line in batches:
        send(caller.answer(json.loads(line)))


if __name__ == "__main__":
    main(*sys.argv[1:])
