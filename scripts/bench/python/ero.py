"""ERO's evaluation as its paper describes it: add noise, then generate, one member at a time."""

import json
import sys
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

job = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(job["model"], padding_side="left")
batches = [tokenizer.pad({"input_ids": batch}, return_tensors="pt") for batch in job["batches"]]


def seconds_a_member(model, noise: str, members: int) -> float:
    named = {name: p for name, p in model.model.named_parameters() if noise == "dense" or p.dim() == 1}
    evolving = list(named.values())
    means = [p.clone() for p in evolving]
    # A tensor that Skerry leaves alone still gets its noise, too small to change a reply.
    deviations = [job["deviations"].get(name, 1e-6) for name in named]
    began = time.perf_counter()
    for member in range(members):
        prompts = batches[member % len(batches)]
        for parameter, mean, deviation in zip(evolving, means, deviations):
            parameter.normal_(0, deviation).add_(mean)
        replies = model.generate(**prompts, max_new_tokens=job["maxTokens"], do_sample=False)
        tokenizer.batch_decode(replies[:, prompts["input_ids"].shape[1] :], skip_special_tokens=True)
    seconds = (time.perf_counter() - began) / members
    for parameter, mean in zip(evolving, means):
        parameter.copy_(mean)
    return seconds


best = {}
with torch.inference_mode():
    for dtype in ["float32", "bfloat16"]:
        model = AutoModelForCausalLM.from_pretrained(job["model"], dtype=getattr(torch, dtype))
        model.generate(**batches[0], max_new_tokens=2, do_sample=False)
        for noise in ["dense", "gains"]:
            seconds = seconds_a_member(model, noise, job["members"])
            if noise not in best or seconds < best[noise]["seconds"]:
                best[noise] = {"seconds": seconds, "dtype": dtype}
print(json.dumps(best))
