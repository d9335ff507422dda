"""A task that no model can know: each service's requests follow a made-up rule, of which only the feedback tells."""
import json
import random
import zlib
from typing import Iterator

from program import Policy

SIZE, REQUESTS, QUOTED = 64, 6000, 40


def orders(draw: random.Random) -> Iterator[int]:
    """A key comes again after a delay that its last digit sets, or never."""
    due: dict[int, int] = {}
    for time in range(REQUESTS):
        key = due.pop(time, None)
        if key is None:
            key = draw.randrange(100_000)
            if key % 10 < 7:
                at = time + (8, 20, 45, 110, 170, 260, 700)[key % 10]
                while at in due:
                    at += 1
                due[at] = key
        yield key


def reports(draw: random.Random) -> Iterator[int]:
    """A loop that is longer than the cache, among popular keys."""
    place = 0
    for _ in range(REQUESTS):
        if draw.random() < 0.6:
            place = (place + 1) % 97
            yield 5000 + 3 * place
        else:
            yield int(draw.paretovariate(0.45)) % 4000


def tiles(draw: random.Random) -> Iterator[int]:
    """Requests gather round a place that drifts, and now and then jumps."""
    centre = 20_000.0
    for _ in range(REQUESTS):
        centre += 0.12 if draw.random() > 0.002 else draw.randrange(500, 900)
        yield round(draw.gauss(centre, 45)) if draw.random() < 0.8 else draw.randrange(100_000)


def hits_of(requests: list[int]) -> list[bool]:
    policy, cached, hits = Policy(), set(), []
    for key in requests:
        hits.append(key in cached)
        policy.seen(key, hits[-1])
        cached.add(key)
        if len(cached) > SIZE:
            cached.remove(policy.victim(frozenset(cached)))
    return hits


rates, lines = {}, []
for service in (orders, reports, tiles):
    requests = list(service(random.Random(1)))
    hits = hits_of(requests)
    rates[service.__name__] = 100 * sum(hits) / REQUESTS
    # Each policy is shown another stretch.
    start = zlib.crc32(bytes(hits)) % (REQUESTS - QUOTED)
    stretch = ' '.join(f"{requests[at]}{'*' * hits[at]}" for at in range(start, start + QUOTED))
    lines.append(f'{service.__name__}, from request {start} (* is a hit): {stretch}')
print(json.dumps({'score': sum(rates.values()) / len(rates), 'metrics': rates, 'feedback': '\n'.join(lines)}))
