"""Makes every random draw in the user's code follow from the run's seed."""

from __future__ import annotations

import inspect
import random
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import qsweep_reach
from qsweep_files import is_standard

# Seeds the generators that are made without a seed. The worker points it at that of the instance in turn.
entropy = random.Random(0)
seed_python = random.Random.seed


def replace_system_entropy() -> None:
    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        caller = sys._getframe(1)
        while caller.f_globals.get("__name__") == "random" and caller.f_back:
            caller = caller.f_back
        # The names of temporary files must differ between processes.
        is_ours = a is None and not is_standard(caller.f_code.co_filename)
        seed_python(self, entropy.getrandbits(128) if is_ours else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = random._inst.seed
    np.random.bit_generator.randbits = lambda bits: entropy.getrandbits(bits)  # type: ignore[attr-defined]


def seed_shared(seed: int) -> None:
    """Seeds the generators that the whole process shares."""
    random.seed(seed)
    np.random.seed(seed % (1 << 32))
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def shared_state() -> tuple[Any, ...]:
    """The state of those generators. Two such states can be compared."""
    state: Any = np.random.get_state()
    kind, words, *rest = state
    torch = sys.modules.get("torch")
    return random.getstate(), (kind, words.tobytes(), *rest), torch and torch.get_rng_state().numpy().tobytes()


def restore_shared(state: tuple[Any, ...]) -> None:
    python, (kind, words, *rest), torch_bytes = state
    random.setstate(python)
    np.random.set_state((kind, np.frombuffer(words, np.uint32), rest[0], rest[1], rest[2]))
    if torch_bytes:
        torch = sys.modules["torch"]
        torch.set_rng_state(torch.frombuffer(bytearray(torch_bytes), dtype=torch.uint8))


def reseed(layers: Iterable[Any], label: str) -> None:
    """Sends every generator of an environment down a new path, and leaves what it has already drawn alone."""
    seeds = random.Random(label)
    entropy.seed(seeds.getrandbits(64))
    seed_shared(seeds.getrandbits(32))
    torch = sys.modules.get("torch")
    for value in qsweep_reach.reachable(layers, 4, attributes):
        if isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)(seeds.getrandbits(64)).state
        elif isinstance(value, (np.random.RandomState, random.Random)):
            value.seed(seeds.getrandbits(32))
        elif torch and isinstance(value, torch.Generator):
            value.manual_seed(seeds.getrandbits(32))


def attributes(value: Any) -> list[Any]:
    return [] if inspect.ismodule(value) or inspect.isclass(value) else qsweep_reach.instance_attributes(value)
