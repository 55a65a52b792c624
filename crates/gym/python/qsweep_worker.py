"""Serves qsweep's requests. src/child.rs is the other end.

A message is its kind and its length, and then a batch of moves, a call in JSON, or something for the agent.
"""

from __future__ import annotations

import contextlib
import json
import random
import struct
import time
from typing import Any, BinaryIO

import qsweep_agent
import qsweep_chance
import qsweep_fingerprint
import qsweep_leaks
import qsweep_names
import qsweep_wrappers
from qsweep_faults import Refusal, explain
from qsweep_files import Witness
from qsweep_instance import Instance
from qsweep_making import Maker
from qsweep_state import ModuleState, module_of

GREETING = b"\nqsweep is listening\n"
MOVES, CALL, AGENT = range(3)
HEADER = struct.Struct("=II")
LENGTH = struct.Struct("=I")
# The instance, and twice the action, or for a reset twice its seed plus one.
MOVE = struct.Struct("=II")
# 1 for an exception and 2 for a refusal, and the length of the words that follow.
FAILURE = struct.Struct("=BI")


def failure(error: BaseException) -> bytes:
    words = explain(error).encode(errors="backslashreplace")
    return FAILURE.pack(2 if isinstance(error, (Refusal, ImportError, SyntaxError)) else 1, len(words)) + words


class Worker:
    """The instances in this process. Each public method but the first two is a call that qsweep can make."""

    def __init__(self, folders: list[str]) -> None:
        self.witness = Witness(folders)
        self.state = ModuleState()
        self.leaks = qsweep_leaks.Leaks()
        self.code: list[Any] = []
        self.instances: dict[int, Instance] = {}
        self.agent: Any = None
        # The first training instance of the run that is being made.
        self.lead: Instance | None = None
        # The instance that the shared generators are set up for, if they are swapped between instances.
        self.holder: Instance | None = None
        # If they are not, their state when the last instance was made, and whether any has drawn from them since.
        self.settled: Any = None
        self.has_drawn = False

    def moves(self, message: bytes) -> bytes:
        answers = []
        for number, move in MOVE.iter_unpack(message):
            instance = self.instances[number]
            qsweep_chance.entropy = instance.entropy
            if instance.shared_state and instance is not self.holder:
                self._hand_over(instance)
            try:
                answers.append(instance.reset(move >> 1) if move & 1 else instance.step(move >> 1))
            except BaseException as error:  # Even `sys.exit` in an environment fails only its run.
                answers.append(failure(error))
        return b"".join(answers)

    def answer(self, kind: int, message: bytes) -> bytes:
        try:
            if kind == MOVES:
                return self.moves(message)
            if kind == AGENT:
                return bytes(self.agent.serve(message))
            name, arguments = json.loads(message)
            return b"\0" + json.dumps(getattr(self, name)(**arguments)).encode()
        except BaseException as error:
            return failure(error)

    def _hand_over(self, instance: Instance | None) -> None:
        """Each instance has the shared generators to itself, so evaluation leaves training alone."""
        if self.holder:
            self.holder.shared_state = qsweep_chance.shared_state()
        if instance:
            qsweep_chance.restore_shared(instance.shared_state)
        self.holder = instance

    def _check_generators(self) -> None:
        self.has_drawn |= self.settled is not None and self.settled != qsweep_chance.shared_state()
        self.settled = None

    def _watch(self, code: list[Any]) -> None:
        self.code += [one for one in code if one not in self.code]
        self.state.watch(code)

    def load(self, source: dict[str, Any]) -> None:
        """Imports what an environment needs. Whatever a module draws is then the same in every process."""
        self._hand_over(None)
        self._check_generators()
        qsweep_chance.seed_shared(0)
        qsweep_chance.entropy = random.Random(0)
        self._watch(Maker(source).code())

    def make(self, number: int, source: dict, seed: int, starts: str | None, learns: bool, swaps: bool) -> None:
        self._hand_over(None)
        self._check_generators()
        instance = self.instances[number] = Instance(Maker(source), seed, starts)
        if swaps:
            instance.shared_state = qsweep_chance.shared_state()
        else:
            self.settled = qsweep_chance.shared_state()
        self._watch([kind for layer in instance.layers for kind in type(layer).__mro__])

        qsweep_wrappers.load_statistics(instance.layers, source["normalisers"])
        if starts is None:
            self.lead = instance
        elif self.lead:
            qsweep_wrappers.share_statistics(instance.layers, self.lead.layers, keeps_learning=learns)
            if (place := source["learning_layer"]) is not None and not learns:
                instance.learners = instance.layers[place], self.lead.layers[place]

    def close(self, number: int) -> bool:
        """Says whether this process has become unfit for further runs."""
        instance = self.instances.pop(number)
        self.lead = None if instance is self.lead else self.lead
        self.holder = None if instance is self.holder else self.holder
        # The run is over, so a failure to close takes nothing from it.
        with contextlib.suppress(Exception):
            instance.env.close()
        if self.instances:
            return False
        self.settled = None
        self.has_drawn = False
        return self.state.has_changed() or self.leaks.have_piled_up()

    def audit(self, since: float) -> dict[str, Any]:
        self._check_generators()
        return {"has_drawn": self.has_drawn, "has_state": self.state.has_changed(), "files": self.witness.inputs(since)}

    def fingerprint(self, since: float) -> tuple[str, dict[str, str]]:
        self.state.watch()
        own = [module_of(one) for one in self.code]
        return qsweep_fingerprint.fingerprint(own, self.state.imported, self.witness, since)

    def facts(self, number: int) -> dict[str, Any]:
        return self.instances[number].facts()

    def has_seen_mask(self, number: int) -> bool:
        return self.instances[number].has_seen_mask

    def steps_counted(self, number: int) -> int:
        """By the time limit that `gymnasium.make` has put on."""
        return int(self.instances[number].made.time_limit._elapsed_steps)

    def statistics(self, number: int) -> list[dict[str, Any]]:
        return qsweep_wrappers.statistics(self.instances[number].layers)

    def learning_layer(self, number: int) -> tuple[int, str] | None:
        used = self.instances[number]
        if not qsweep_wrappers.may_learn(used.layers):
            return None
        fresh = Instance(used.maker, 0, None)
        place = qsweep_wrappers.learning_layer(used.layers, fresh.layers)
        fresh.env.close()
        return None if place is None else (place, type(used.layers[place]).__name__)

    def peak_bytes(self) -> int:
        return qsweep_leaks.peak_bytes()

    def shift_clock(self, seconds: float) -> None:
        """Shows up an environment that seeds itself from the time in whole seconds."""
        CLOCK.shift = seconds

    def describe_agent(self, name: str, kwargs: dict[str, Any]) -> dict[str, Any]:
        qsweep_chance.seed_shared(0)
        description = qsweep_agent.describe(name, kwargs)
        self._watch(list(qsweep_names.load(name).__mro__))
        return description

    def make_agent(self, **arguments: Any) -> None:
        self.agent = qsweep_agent.Agent(**arguments)

    def pickle_agent(self) -> str:
        return self.agent.pickle()

    def close_agent(self) -> bool:
        self.agent = None
        return self.state.has_changed() or self.leaks.have_piled_up()


class Clock:
    """Stands in for `time.time`."""

    def __init__(self) -> None:
        self.real = time.time
        self.shift = 0.0

    def __call__(self) -> float:
        return self.real() + self.shift


CLOCK = Clock()


def serve(requests: BinaryIO, replies: BinaryIO, folders: list[str], pickled: dict[str, str]) -> None:
    """Answers requests until there are no more."""
    qsweep_names.PICKLED.update(pickled)
    qsweep_chance.replace_system_entropy()
    time.time = CLOCK
    worker = Worker(folders)
    replies.write(GREETING)
    replies.flush()
    while header := requests.read(HEADER.size):
        kind, length = HEADER.unpack(header)
        answer = worker.answer(kind, requests.read(length))
        replies.write(LENGTH.pack(len(answer)) + answer)
        replies.flush()
