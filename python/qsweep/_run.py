"""One trained run and its policy."""

from __future__ import annotations

import base64
import functools
import inspect
import json
import operator
import os
import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import BadInput, Failure
from ._study import read_table

if TYPE_CHECKING:
    import numpy as np
    import pandas


class Run:
    """What `train` gives: the run's `env`, `arm` and `seed`, whether it `diverged`, its `episodes` and its `policy`."""

    def __init__(self, env: str, arm: str, seed: int, diverged: bool, episodes: bytes, lack: str | None, **learnt: Any):
        self.env = env
        self.arm = arm
        self.seed = seed
        self.diverged = diverged
        self._episodes = episodes
        self._lack = lack
        self._learnt = learnt

    @functools.cached_property
    def episodes(self) -> pandas.DataFrame:
        """A row for each episode, with its `length` and its `return`."""
        return read_table(self._episodes)

    @functools.cached_property
    def policy(self) -> Policy:
        """What the agent has learnt."""
        if self._lack:
            raise Failure(self._lack)
        return Policy(**self._learnt)

    def __repr__(self) -> str:
        return f"<Run of {self.arm} on {self.env}, seed {self.seed}>"


class Policy:
    """A trained agent's greedy choice: `action = policy(observation)`.

    Observations and actions are the environment's own, as seen from outside its wrappers. The exception is
    `NormalizeObservation`: leave that wrapper off, since the policy applies what it had learnt.

    agent: the trained object, if the algorithm was a Python class.
    """

    def __init__(self, python_side: str, greedy: _native.Greedy | None, pickled_agent: str | None) -> None:
        side = json.loads(python_side) or {}
        self._greedy = greedy
        self._observations: Any = side["layout"]["observations"] if side else {"parts": [[]], "offset": 0}
        self._actions = side["layout"]["actions"] if side else {"starts": 0}
        self._normalisers = side.get("normalisers", [])
        if self._normalisers and not side["normalises_last"]:
            raise Failure("the policy needs NormalizeObservation to be the last wrapper that changes observations")
        self.agent: Any = None
        if pickled_agent:
            self.agent, self._shape, self._action_count = pickle.loads(base64.b64decode(pickled_agent))

    def __call__(self, observation: Any, mask: Any = None) -> Any:
        """The best action, or the first of several. `mask` has a 1 for each action that is available."""
        import numpy as np

        if hasattr(self.agent, "act"):
            choice = int(self._ask_agent(self.agent.act, observation, mask).item())
        else:
            values = self.values(observation, mask)
            choice = int(np.argmax(values if mask is None else np.where(mask, values, -np.inf)))
        starts = np.asarray(self._actions["starts"])
        if starts.ndim == 0:
            return choice + int(starts)
        return np.reshape(np.unravel_index(choice, self._actions["counts"]), starts.shape) + starts

    def values(self, observation: Any, mask: Any = None) -> np.ndarray:
        """The value of each action."""
        import numpy as np

        if self._greedy:
            return np.array(self._greedy.values(self._numbers(observation).tolist()), np.float32)
        return self._ask_agent(self.agent.values, observation, mask)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .safetensors file for `qsweep play`, an .onnx file of a network, or a .csv file of a table."""
        if not self._greedy:
            raise BadInput("only built-in algorithms have such files; save `policy.agent` in its own way")
        Path(path).write_bytes(self._greedy.file(Path(path).suffix.lower()))

    def _numbers(self, observation: Any) -> np.ndarray:
        import numpy as np

        try:
            parts = [functools.reduce(operator.getitem, keys, observation) for keys in self._observations["parts"]]
            numbers = np.concatenate([np.asarray(part, float).ravel() for part in parts])
        except (LookupError, TypeError, ValueError) as error:
            raise BadInput(f"{observation!r:.200} is not an observation of the policy's environment") from error
        return np.asarray(numbers - self._observations["offset"])

    def _ask_agent(self, method: Any, observation: Any, mask: Any) -> np.ndarray:
        """Calls `values` or `act` as evaluation does."""
        import numpy as np

        numbers = self._numbers(observation)
        for learnt in self._normalisers:
            numbers = (numbers - learnt["mean"]) / np.sqrt(np.add(learnt["variance"], learnt["epsilon"]))
        offered = {
            "observation": numbers.astype(np.float32).reshape(self._shape) if self._shape else int(numbers.item()),
            "greedy": True,
            "available": np.ones(self._action_count, bool) if mask is None else np.asarray(mask, bool),
        }
        answer = method(**{name: offered[name] for name in inspect.signature(method).parameters if name in offered})
        return np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer, np.float32).ravel()
