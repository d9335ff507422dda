import math


# EVOLVE-BLOCK-START
def priority(item, free):
    left = free - item
    return -left
# EVOLVE-BLOCK-END
