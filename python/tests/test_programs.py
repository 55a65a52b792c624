"""What a script or a notebook defines, and when its runs are reused."""

import importlib
import json
import threading
from pathlib import Path

import gymnasium
import pytest
from conftest import python, returns, small, write

import qsweep

SCRIPT = """
    import dataclasses, enum, json
    import gymnasium as gym, numpy as np, qsweep
    import helpers

    LENGTH = 4
    WALLS = {"a", "b", "c"}
    OPTIMISM = np.zeros(2)
    UNUSED = 1

    class Move(enum.IntEnum):
        LEFT = 0
        RIGHT = 1

    @dataclasses.dataclass
    class Prices:
        step: float = -1.0

    def cost():
        return Prices().step * len(WALLS)

    class Corridor(gym.Env):
        observation_space = gym.spaces.Discrete(10)
        action_space = gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.place = 0
            return 0, {}

        def step(self, action):
            self.place = max(0, self.place + (1 if action == Move.RIGHT else -1))
            return self.place, cost(), self.place == LENGTH, False, {}

    class Fixed:
        def values(self):
            return OPTIMISM

        def learn(self):
            pass

    def rule(reward, discount, next_online):
        return reward + discount * helpers.best(next_online)

    arms = {"rule": {"algorithm": "dqn", "td_target": rule}, "class": {"algorithm": Fixed}}
    experiment = {"seeds": 1, "env": {"name": Corridor}, "run": {"steps": 1100}, "arm": arms}
    print(qsweep.sweep(experiment).trained)
"""


def test_a_script_retrains_just_what_an_edit_touches():
    def trained(script):
        write("script.py", script)
        return int(python("script.py").stdout)

    write("helpers.py", "def best(values):\n    return values.max()")
    assert trained(SCRIPT) == 2
    assert trained("\n    # A comment moves every line.\n" + SCRIPT.replace("UNUSED = 1", "UNUSED = 2")) == 0
    assert trained(SCRIPT.replace("np.zeros(2)", "np.ones(2)")) == 1
    write("helpers.py", "def best(values):\n    return values.mean()")
    assert trained(SCRIPT) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LENGTH = 4", "LENGTH = 5"),
        ('"c"}', '"d"}'),
        ("= -1.0", "= -2.0"),
        ("RIGHT = 1", "RIGHT = 2"),
        ("* len", "/ len"),
    ],
)
def test_an_environments_identity_covers_all_that_it_reads(old, new):
    from qsweep._identity import Code

    def identity(script):
        write("script.py", script.split("    arms =")[0].replace("import helpers", ""))
        scope = {"__name__": "__main__"}
        exec(Path("script.py").read_text(), scope)
        return Code(scope["Corridor"]).identity

    assert identity(SCRIPT) == identity(SCRIPT) != identity(SCRIPT.replace(old, new))


def test_what_a_script_registers_and_a_saved_experiment_that_names_it():
    script = """
        import gymnasium as gym, json, qsweep
        from gymnasium.envs.classic_control import CartPoleEnv

        class Generous(CartPoleEnv):
            def step(self, action):
                observation, reward, *rest = super().step(action)
                return observation, 2 * reward, *rest

        gym.register("Generous-v0", "__main__:Generous", max_episode_steps=3)

        def make():
            return gym.make("Generous-v0")

        arm = {"algorithm": "random"}
        study = qsweep.sweep({"seeds": 1, "env.name": ["gym:Generous-v0", make], "run.episodes": 2, "arm.a": arm})
        run = qsweep.train("results/experiment/experiment.toml", env="gym:__main__:make")
        print(json.dumps([*study.runs.mean_return, *run.episodes["return"]]))
    """
    write("script.py", script)
    assert json.loads(python("script.py").stdout) == [6, 6, 6, 6]


def pays_for(given, expected):
    env = gymnasium.make("CartPole-v1", max_episode_steps=1)
    return gymnasium.wrappers.TransformReward(env, lambda _: float(repr(given) == expected))


def test_arguments_arrive_as_they_were_given():
    cases = {"a": (1, 2), "b": None, "c": {1: [2]}, "d": [1.5, "x"], "e": range(3), "f": (1, 3)}
    arms = {
        name: {"algorithm": "random", "env.kwargs": {"given": given, "expected": repr(given)}}
        for name, given in cases.items()
    }
    arms["grid"] = arms["a"] | {"grid.env.kwargs.given": [(1, 2), [1, 2]]}
    study = qsweep.sweep(small({"name": pays_for, "unshaped_returns": False}, 1, 3, **arms))
    assert study.runs.mean_return.tolist() == [1] * 7 + [0]


def test_wrappers_may_be_classes_and_take_functions():
    wrappers = [{"name": gymnasium.wrappers.TransformReward, "kwargs": {"func": lambda reward: 3 * reward}}]
    env = {"name": "gym:CartPole-v1", "wrappers": wrappers, "unshaped_returns": False, "max_episode_steps": 2}
    assert returns(qsweep.sweep(small(env, 1, 10, a={"algorithm": "random"})), "a") == [6]


def test_a_constant_that_differs_from_its_file_is_refused(monkeypatch):
    write("poles.py", "import gymnasium\nLIMIT = 2\ndef make(): return gymnasium.make('CartPole-v1', LIMIT)")
    monkeypatch.syspath_prepend(".")
    poles = importlib.import_module("poles")
    experiment = small(poles.make, 1, 10, a={"algorithm": "random"})
    assert returns(qsweep.sweep(experiment), "a") == [2]
    poles.LIMIT = 3
    with pytest.raises(qsweep.BadInput, match="poles.py:2: `LIMIT` is 2 in this file"):
        qsweep.sweep(experiment)


def test_what_cannot_travel_is_refused():
    lock = threading.Lock()
    with pytest.raises(qsweep.BadInput, match="`env.name`: __main__:lambda cannot be sent"):
        qsweep.sweep(small(lambda: lock, a={}))
    with pytest.raises(qsweep.BadInput, match="give the class"):
        qsweep.sweep(small(gymnasium.make("CartPole-v1"), a={}))


def test_a_trained_agent_comes_back_as_the_programs_own_class():
    script = """
        import functools, qsweep

        FAVOURITE = 0

        @functools.cache
        def parity(number):
            return 1 - parity(number - 1) if number else 0

        class Agent:
            @functools.cached_property
            def choice(self):
                return parity(FAVOURITE)

            def act(self):
                return self.choice

            def learn(self):
                pass

        experiment = {"env.name": "CartPole-v1", "run.episodes": 1, "arm.a.algorithm": Agent}
        first = qsweep.train(experiment).policy
        FAVOURITE = 3
        second = qsweep.train(experiment).policy
        print(first([0] * 4), second([0] * 4), type(first.agent) is Agent)
    """
    write("script.py", script)
    assert python("script.py").stdout == "0 1 True\n"


@pytest.mark.parametrize("arm", [{"algorithm": "dqn", "td_target": "script:rule"}, {"algorithm": "py:script:Agent"}])
def test_a_script_that_names_itself_does_not_start_itself_without_end(arm):
    write("script.py", f"import qsweep\nqsweep.sweep({small(a=arm)})")
    assert 'under `if __name__ == "__main__":`' in python("script.py", status=1).stderr.split("BadInput: experiment")[1]
