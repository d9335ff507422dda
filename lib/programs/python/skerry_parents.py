"""The two warm parents of an OpenEvolve or ShinkaEvolve evaluation, as lib/sandbox/python asks for them.

The first loads the evaluator. The second loads only the starting program's libraries, and its forks run the candidates.
Neither is a fork of the other, so no candidate's process has ever held the evaluator's memory.
"""
from __future__ import annotations

import json
import os
import socket
import sys
from importlib import import_module
from typing import Callable

import caller
from skerry_apart import EVALUATOR, START, interception, warm_host


class First:
    def __init__(self, preload: Callable[[str, set], bool], depth: str) -> None:
        self.preload, self.depth = preload, depth
        self.caller = import_module(os.path.splitext(os.path.basename(sys.argv[0]))[0])
        self.is_apart = START.endswith('.py') and os.path.exists(START)
        if self.is_apart:
            # This also leaves their bytecode for the evaluator's subprocesses.
            import_module('skerry_apart.stand_in')
        warm_host.expect()
        caller.prepare()
        os.dup2(2, 1)

    def load(self, _: None) -> dict | None:
        if self.is_apart:
            interception.intercept()
        # ShinkaEvolve's evaluator is a script, so only its libraries can be loaded ahead.
        if self.depth == 'evaluator' and self.caller is caller:
            import_module('evaluator')
        else:
            self.preload(EVALUATOR, set())
        if not self.is_apart:
            return None
        # Its seed is passed on to the candidate.
        libraries = ['numpy.random'] if 'numpy' in sys.modules else []
        for name in libraries:
            import_module(name)
        return {'variables': warm_host.expect_variables(), 'path': sys.path, 'libraries': libraries}

    def run(self, arguments: list[str], partner: socket.socket) -> None:
        warm_host.offer(partner)
        caller.report(json.loads(arguments[0]), self.caller.verdict)


class Second:
    def __init__(self, preload: Callable[[str, set], bool], _: str) -> None:
        self.preload = preload
        self.host = import_module('skerry_apart.host')
        sys.dont_write_bytecode = True
        os.dup2(2, 1)

    def load(self, handover: dict | None) -> None:
        if handover is None:
            raise LookupError('The program is not Python.')
        os.environ.clear()
        os.environ.update(handover['variables'], SKERRY_CANDIDATE='1')
        sys.path[:] = handover['path']
        os.chdir('/')
        self.host.make_home()
        self.preload(START, {EVALUATOR})
        for name in handover['libraries']:
            import_module(name)

    def run(self, _: list[str], partner: socket.socket) -> None:
        self.host.run(*warm_host.wait(partner))
