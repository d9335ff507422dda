# EVOLVE-BLOCK-START
class Policy:
    def __init__(self):
        self.time, self.last = 0, {}

    def seen(self, key, hit):
        self.time += 1
        self.last[key] = self.time

    def victim(self, keys):
        return min(keys, key=self.last.get)
# EVOLVE-BLOCK-END
