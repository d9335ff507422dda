import math


# EVOLVE-BLOCK-START
def circles():
    centres = []
    for row, count in enumerate([6, 6, 6, 6, 2]):
        for column in range(count):
            centres.append(((column + 0.5) / 6, (row + 0.5) / 5))
    return with_radii(centres)
# EVOLVE-BLOCK-END


def with_radii(centres):
    """Each circle takes half the way to its nearest neighbour, and then, in turn, whatever room is left."""
    radii = [0] * len(centres)
    for share in (0.5, 1):
        for i, (x, y) in enumerate(centres):
            gaps = [(math.dist((x, y), other), radii[j]) for j, other in enumerate(centres) if j != i]
            radii[i] = min(x, y, 1 - x, 1 - y, *(min(share * gap, gap - radius) for gap, radius in gaps))
    return [(x, y, radius - 1e-14) for (x, y), radius in zip(centres, radii)]
