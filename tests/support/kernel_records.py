"""Stores, finds and claims kernels through /v1/kernels, as a frontend with a compiler of its own does."""

import base64
import hashlib
import json
import select
from contextlib import closing

from support.daemon import Reply, exchange

PATH = "/v1/kernels"


def named(label, **members):
    return {"kernel": hashlib.sha256(label.encode()).hexdigest(), **members}


def to_store(label, code=b"a cubin", **manifest):
    described = {"arch": "sm_90", "kernels": [], **manifest}
    return named(label, manifest=described, data=base64.b64encode(code).decode())


def code_in(reply):
    """None for a miss."""
    assert reply.status in (200, 404), reply.body
    return base64.b64decode(reply.json["data"]) if reply.status == 200 else None


def find(daemon, label):
    return code_in(daemon.post(PATH, named(label)))


class Claimant(closing):
    """One process that wants a kernel. Its claim, once it has that, lasts until it is closed."""

    def __init__(self, daemon, label):
        super().__init__(daemon.connect())
        self.label = label
        self.thing.request("POST", PATH, json.dumps(named(label, claim=True)))

    def __enter__(self):
        return self

    def is_answered(self, seconds=0.0):
        return bool(select.select([self.thing.sock], [], [], seconds)[0])

    def answer(self):
        response = self.thing.getresponse()
        return Reply(response.status, response.headers, response.read())

    def must_compile(self):
        reply = self.answer()
        assert (reply.status, reply.json) == (202, {"claimed": True})
        return self

    def store(self, code):
        return exchange(self.thing, "POST", PATH, to_store(self.label, code))

    def die(self):
        self.thing.close()
