"""`td_target`."""

import functools
import inspect
import types
from pathlib import Path

import numba
import numpy as np
import pytest
from conftest import command, returns, small, write

import qsweep

SETTINGS = types.SimpleNamespace(scale=1.0)
WEIGHTS = [1, 0.0]
LIMITS = {"low": 0, "high": 0.0}


def dqn(reward, discount, next_target):
    # The built-in target is worked out in single precision.
    return np.float32(reward) + np.float32(discount) * np.float32(next_target.max())


def double_dqn(next_target, next_online, discount, reward):
    return dqn(reward, discount, next_target[np.argmax(next_online) :][:1])


@numba.njit
def compiled_already(values):
    return values * SETTINGS.scale


def roundabout(reward, discount, action, online, target, next_target, *, rounds=1, mode="plain", shift=0.0, on=True):
    next_target *= WEIGHTS[rounds - 1]
    nothing = np.clip(online[action] - target[action], LIMITS["low"], LIMITS["high"]) + 0 * (online @ target)
    if mode == "plain" and on:
        return dqn(reward + nothing + shift, discount, compiled_already(next_target))
    return 0.0


def values_learnt(arm, env="CartPole-v1", observation=(0.1, 0.2, -0.1, 0.3)):
    return qsweep.train(small(env, a=arm)).policy.values(observation).tolist()


def test_dqns_own_targets_learn_the_very_same_values():
    assert values_learnt({"td_target": dqn}) == values_learnt({})
    assert values_learnt({"td_target": double_dqn}) == values_learnt({"double": True})
    assert values_learnt({"double": True}) != values_learnt({})


def test_the_next_values_are_those_of_the_available_actions():
    taxi = {"name": "Taxi-v4", "action_mask": True}
    assert values_learnt({"td_target": dqn}, taxi, 123) == values_learnt({}, taxi, 123)


def test_helpers_globals_and_settings_of_every_kind():
    built_in = values_learnt({})
    assert values_learnt({"td_target": roundabout}) == built_in
    for setting in {"rounds": 2}, {"mode": "other"}, {"shift": 1}, {"on": False}:
        changed = values_learnt({"td_target": roundabout, "td_target_kwargs": setting})
        assert changed != built_in
        assert values_learnt({"td_target": functools.partial(roundabout, **setting)}) == changed


def test_a_grid_varies_a_setting_on_any_number_of_threads():
    experiment = small(built_in={}, mine={"td_target": roundabout, "grid.td_target_kwargs.shift": [0, -2.5]})
    study = qsweep.sweep(experiment, "two", threads=2)
    _, same, other = study.runs.arm.unique()
    assert returns(study, "built_in") == returns(study, same) != returns(study, other)
    assert qsweep.sweep(experiment, "one", threads=1).runs.equals(study.runs)


def test_a_changed_global_is_compiled_anew(monkeypatch):
    experiment = small(a={"td_target": roundabout})
    first = qsweep.sweep(experiment)
    assert qsweep.sweep(experiment).trained == 0
    monkeypatch.setattr(SETTINGS, "scale", -3.0)
    second = qsweep.sweep(experiment)
    assert second.trained == 2
    assert returns(first, "a") != returns(second, "a")


def test_closures_of_one_name_stay_apart():
    def scaled(factor):
        return lambda reward, discount, next_target: dqn(factor * reward, discount, next_target)

    study = qsweep.sweep(small(built_in={}, same={"td_target": scaled(1.0)}, other={"td_target": scaled(-1.0)}))
    assert returns(study, "built_in") == returns(study, "same") != returns(study, "other")


def test_a_file_names_a_rule_for_the_command_and_for_python():
    write("study/helpers.py", "def best(values):\n    return values.max()")
    rule = "rule = lambda reward, discount, next_online: reward + discount * helpers.best(next_online)"
    write("study/rules.py", f"import helpers\n{rule}")
    write(
        "study/x.toml",
        "seeds=2\nenv.name='CartPole-v1'\nrun.steps=1200\narm.a={algorithm='dqn',td_target='rules:rule'}",
    )
    command("sweep", "study/x.toml")
    study = qsweep.sweep("study/x.toml")
    assert study.trained == 0
    printed = command("train", "results/x/experiment.toml", "--seed=1").stdout
    rows = [line.split() for line in printed.splitlines()[1:-1]]
    assert np.mean([float(row[2]) for row in rows]) == pytest.approx(study.runs.mean_return[1])
    write("study/helpers.py", "def best(values):\n    return values.min()")
    assert qsweep.sweep("study/x.toml").trained == 2
    assert not Path("study/__pycache__").exists()


def misspelt(reward, next_values):  # here
    return reward


def unsupported(values):
    return np.logaddexp.reduce(values)  # here


def calls_unsupported(reward, next_target):
    return reward + unsupported(next_target)


def unknown_name(reward):
    return reward * gamma  # here  # noqa: F821


def gives_an_array(reward, next_target):
    return reward + next_target  # here


def forgets_to_return(reward):
    reward += 1  # here


def raises(reward, next_target):
    if next_target.max() > -1e9:
        raise ValueError("too large")  # here
    return reward


def reads_too_far(next_target):
    return next_target[2]  # here


def takes_a_bad_log(reward, next_target):
    negative = -1 - np.abs(next_target)
    logs = np.log(negative)  # here
    return reward + logs.max()


def sometimes_returns(reward):
    if reward < 0:
        return reward  # here


@pytest.mark.filterwarnings("ignore:.*does not take `discount`")
@pytest.mark.parametrize(
    ("rule", "culprit", "error", "words"),
    [
        (misspelt, misspelt, qsweep.BadInput, "takes `next_values`, but what qsweep passes"),
        (calls_unsupported, unsupported, qsweep.BadInput, "does not compile: .*reduce"),
        (unknown_name, unknown_name, qsweep.BadInput, "gamma"),
        (gives_an_array, gives_an_array, qsweep.BadInput, "must return one number, and returns an array"),
        (forgets_to_return, forgets_to_return, qsweep.BadInput, "returns None"),
        (raises, raises, qsweep.Failure, "seeds 0 and 1: `td_target` raised ValueError: too large"),
        (reads_too_far, reads_too_far, qsweep.Failure, "IndexError"),
        (takes_a_bad_log, takes_a_bad_log, qsweep.Failure, "gave nan, after invalid value encountered in log"),
        (sometimes_returns, sometimes_returns, qsweep.Failure, "gave None"),
    ],
)
def test_a_fault_names_the_users_line(rule, culprit, error, words, capfd):
    lines, first = inspect.getsourcelines(culprit)
    place = next(place for place, line in enumerate(lines) if "# here" in line)
    with pytest.raises(error, match=words) as caught:
        qsweep.sweep(small(a={"td_target": rule}), progress=False)
    message = str(caught.value)
    assert f'test_rules.py", line {first + place}' in message
    assert lines[place].strip() in message
    assert len(message.splitlines()) < 10
    assert capfd.readouterr().err == ""


def test_the_users_own_exception_is_the_cause():
    with pytest.raises(qsweep.Failure) as caught, pytest.warns(UserWarning, match="even after termination"):
        qsweep.train(small(a={"td_target": raises}))
    assert repr(caught.value.__cause__) == "ValueError('too large')"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"td_target": lambda reward: reward + np.random.rand()}, "draws random numbers"),
        ({"td_target": roundabout, "td_target_kwargs.shif": 1}, "did you mean `shift`"),
        ({"td_target": roundabout, "td_target_kwargs.shift": "1"}, "needs a number"),
        ({"td_target": "nowhere:rule"}, "there is no module `nowhere`"),
        ({"td_target": "rules.py:rule"}, "must be written as module:function"),
        ({"td_target": "math:nothing"}, "has no `nothing`"),
        ({"td_target": "broken:rule"}, r'ZeroDivisionError.*\n.*broken.py", line 1'),
        ({"td_target": np.max}, "must be a plain function"),
    ],
)
def test_refusals(keys, words):
    write("broken.py", "1 / 0")
    with pytest.raises(qsweep.BadInput, match=words):
        qsweep.sweep(small(a=keys))
