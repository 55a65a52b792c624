"""Does this help? Hundreds of seeds of Q-learning and DQN in seconds, with honest statistics.

    import numpy as np, qsweep

    def smaller(reward, discount, next_online, next_target, share=1.0):
        values = share * np.minimum(next_online, next_target) + (1 - share) * next_target
        return reward + discount * values.max()

    study = qsweep.sweep({
        "title": "Does the smaller of two values help?",
        "seeds": 50,
        "env": {"name": "Acrobot-v1"},
        "run": {"steps": 30_000},
        "arm": {
            "dqn": {"algorithm": "dqn-target", "tune.learning_rate": {"log": [1e-4, 1e-2]}},
            "mine": {"like": "dqn", "td_target": smaller, "tune.td_target_kwargs.share": {"linear": [0, 1]}},
        },
        "tuning": {"runs": 60},
    }, out="results/mine", paper=True)
    print(study.verdict)    # results/mine has report.html, and PDF figures in paper/

An experiment is a dict shaped like the TOML file, the path of such a file, or a built-in name. In a shell,
`qsweep list` names the experiments, environments and algorithms, and `qsweep list dqn-target` gives the keys of one.
Each arm is one contender. `grid.KEY` tries each value of a list, and `tune.KEY` chooses one on separate seeds,
from a list or from a range such as the two above. An arm's `label` is its name in figures.

Your own environment
    `env.name` is a built-in name, "gym:LunarLander-v3", a Gymnasium class, or a function that makes an environment.
    Its actions must be discrete. `env.kwargs` are its arguments, and `env.wrappers` is a list of wrappers.

Your own TD target
    `td_target` is a function that gives the number towards which DQN moves Q(s, a). It takes, by name, any of:

        reward, action              of the transition
        discount                    0 after termination
        online, target              each network's values of all actions in this state, as arrays
        next_online, next_target    the same for the available actions of the next state

    Under the algorithm "dqn", which has no target network, the target values are the online ones.
    Its parameters with defaults are settings, such as `td_target_kwargs.share`. Numba compiles it, with the functions
    that it calls, so keep to NumPy, `math` and loops.

Your own agent
    `algorithm` may be a class. Each method takes, by name, any of the parameters shown:

        class MyAgent:
            def __init__(self, observation_space, action_space, seed, steps, episodes, learning_rate=0.1): ...
            def values(self, observation): ...    # a value for each action; qsweep does the exploring
            def learn(self, observation, action, reward, next_observation, terminated, truncated, next_available): ...

    `learn` may return its loss. To explore in its own way, an agent has `act(self, observation, greedy, available)` in
    place of `values`. The constructor's parameters with defaults are settings, such as `agent_kwargs.learning_rate`.

Finished runs are stored in the results folder, so calling `sweep` again trains only what is new or has been edited.
"""

from . import _native
from ._commands import compare, load, report, sweep, train
from ._errors import BadInput, Error, Failure
from ._run import Policy, Run
from ._study import Figure, Study

__version__: str = _native.VERSION
__all__ = [
    "BadInput",
    "Error",
    "Failure",
    "Figure",
    "Policy",
    "Run",
    "Study",
    "compare",
    "load",
    "report",
    "sweep",
    "train",
]
