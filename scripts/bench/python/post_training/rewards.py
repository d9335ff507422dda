"""The checkers of the generated tasks, as TRL's reward functions. Each reply earns 0 to 1."""

import json
import re
from collections.abc import Callable
from typing import Any

Completion = str | list[dict[str, str]]
Reward = Callable[..., list[float]]

# The part of its credit that the right content keeps in the wrong form, so that there is a slope to climb.
WRONG_FORM = 0.25
# Countdown's partial credit, for any arithmetic and for arithmetic with the given numbers.
ANY_EXPRESSION, RIGHT_NUMBERS = 0.05, 0.2


def batched(check: Callable[[str, dict[str, Any]], float]) -> Reward:
    def reward(prompts: list[Completion], completions: list[Completion], **columns: Any) -> list[float]:
        # A trainer passes its own state among the keywords too.
        lists = {name: values for name, values in columns.items() if isinstance(values, list)}
        replies = [reply if isinstance(reply, str) else reply[-1]["content"] for reply in completions]
        return [
            float(check(reply.strip(), {name: values[index] for name, values in lists.items()}))
            for index, reply in enumerate(replies)
        ]

    return reward


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+(?:['’-]\w+)*", text.lower())


def share_used(wanted: list[str], text: str) -> float:
    return sum(word.lower() in words_of(text) for word in wanted) / len(wanted)


@batched
def initials(reply: str, row: dict[str, Any]) -> float:
    """The share of the list that is different words with the initial. Missing and extra items count against it."""
    items = [item.strip().lower() for item in reply.removesuffix(".").split(",")]
    is_list = all(item.isalpha() for item in items)
    words = items if is_list else words_of(reply)
    right = {word for word in words if len(word) > 2 and word.startswith(row["letter"].lower())}
    return len(right) / max(row["count"], len(words)) * (1 if is_list else WRONG_FORM)


@batched
def tagged(reply: str, row: dict[str, Any]) -> float:
    """A message of three words or more that names the person and the thing, between the tags and with nothing else."""
    opening, closing = f"<{row['tag']}>", f"</{row['tag']}>"
    is_whole = re.fullmatch(f"{opening}[^<>]+{closing}", reply) is not None
    form = 1 if is_whole else WRONG_FORM * (1 + reply.startswith(opening) + (closing in reply)) / 2
    message = re.sub(r"<[^<>]*>", " ", reply)
    return form * share_used([row["name"], row["thing"]], message) * min(1, len(words_of(message)) / 3)


@batched
def record(reply: str, row: dict[str, Any]) -> float:
    """The share of the keys with a right value. Full credit needs a JSON object with just those keys, and no more."""
    keys = [*row["keys"], row["free_key"]]
    values = [*map(re.escape, row["values"]), r'\w[^"]*']
    right = sum(
        re.search(rf'"{key}"\s*:\s*"?{value}\s*["\n,}}]', reply, re.IGNORECASE) is not None
        for key, value in zip(keys, values)
    )
    try:
        parsed = json.loads(reply)
    except ValueError:
        parsed = None
    is_whole = isinstance(parsed, dict) and set(parsed) == set(keys)
    return right / len(keys) * (1 if is_whole else WRONG_FORM)


@batched
def sentence(reply: str, row: dict[str, Any]) -> float:
    """The share of the given words that one sentence uses, less for each word too many or too few."""
    words = words_of(reply)
    # A reply that is padded out with the same few words is no sentence.
    is_sentence = re.fullmatch(r'[^.!?\n]+[.!?]"?', reply) is not None and 2 * len(set(words)) > len(words)
    length = min(len(words), row["count"]) / max(len(words), row["count"])
    return share_used(row["words"], reply) * length**2 * (1 if is_sentence else WRONG_FORM)


@batched
def countdown(reply: str, row: dict[str, Any]) -> float:
    """Judges the first expression of the reply, which has to use each number once and come to the target."""
    found = re.search(r"[( ]*\d+(?:[) ]*[-+*][( ]*\d+)+[) ]*", reply.replace("×", "*"), re.ASCII)
    if found is None:
        return 0
    if sorted(map(int, re.findall(r"\d+", found[0]))) != sorted(row["numbers"]):
        return ANY_EXPRESSION
    try:
        # The pattern lets through only digits, brackets and single operators.
        return 1 if eval(found[0].strip()) == row["target"] else RIGHT_NUMBERS
    except SyntaxError:
        return ANY_EXPRESSION
