"""Seeded random primitives, drawn from the catalogue. Many break a rule; the daemon says which."""

import random

BLOCKS = [1, 2, 17, 32, 33, 96, 128, [5, 3], [8, 4, 2], 1024]


class Sampler:
    def __init__(self, daemon, catalogue, seed, arch="sm_90"):
        self.daemon, self.catalogue, self.arch = daemon, catalogue, arch
        self.random = random.Random(seed)
        # One kernel has one shape of cluster, and one use for each named barrier.
        self.shapes = {
            "warps": {
                "warps_per_group": self.random.choice([1, 2, 4]),
                "first_barrier": self.random.randint(1, 4),
            },
            "cluster": {"cluster_dim": self.random.choice([1, 2, 3, [2, 2], 8])},
        }

    def dtype(self, names):
        name = self.random.choice([*names, *["opaque"] * 2 * ("opaque" in names)])
        align = self.random.choice([1, 2, 4, 8, 16])
        return {"size": align * self.random.randint(1, 3), "align": align} if name == "opaque" else name

    def value(self, option):
        if option["type"] == "boolean":
            return self.random.random() < 0.5
        if option["type"] == "dtype":
            return self.dtype(option["dtypes"])
        if option["type"] == "integer":
            highest = 300 if option["name"] == "bins" else 6
            return self.random.randint(option["minimum"], min(option["maximum"], highest))
        if option["type"] == "function" and self.random.random() < 0.3:
            return {"symbol": f"function_{self.random.getrandbits(32)}", "state": self.random.random() < 0.3}
        return self.random.choice(option["choices"])["name"]

    def primitive(self, family, block_dim):
        group = self.random.choice(family["groups"])
        fields = {
            "op": family["op"],
            "block_dim": block_dim,
            "group": group,
            "dtype": self.dtype(family["dtypes"]),
            "items_per_thread": self.random.choice([1, 1, 2, 3, 4, 8]),
            "with": [name for name in family["with"] if self.random.random() < 0.5],
        }
        for option in family["options"]:
            if group in option["groups"] and (option["required"] or self.random.random() < 0.75):
                fields[option["name"]] = self.value(option)
        fields |= self.shapes.get(group, {})
        if group == "warp":
            fields["warp_width"] = self.random.choice([1, 2, 4, 8, 16, 32])
        if group == "block" and self.random.random() < 0.5:
            fields |= {"storage": "caller", "auto_sync": self.random.random() < 0.5}
        return fields

    def valid(self, family, block_dim):
        """None for a family that takes no such block."""
        for _ in range(30):
            fields = self.primitive(family, block_dim)
            reply = self.daemon.post("/v1/plan", {"arch": self.arch} | fields)
            if reply.status == 200:
                return fields
            assert reply.status == 422 and reply.json["field"], reply.json
        return None

    def bundle(self, block_dim):
        return [fields for family in self.catalogue if (fields := self.valid(family, block_dim))]
