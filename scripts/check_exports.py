"""Checks that PyTorch and onnxruntime give qsweep's own action values for the networks that it exports.

    cargo build --bins --examples && python scripts/check_exports.py

The PyTorch modules are read from docs/policies.md, so it is the documented code that is checked.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch

ROOT = Path(__file__).parents[1]
BUILT = ROOT / "target" / "debug"
CASES = {
    "plain": ["arm.dqn.hidden=[32,32]"],
    "linear": ["arm.dqn.hidden=[]"],
    "odd sizes": ["arm.dqn.hidden=[50,7,19]", "env.name=Acrobot-v1"],
    "dueling": ["arm.dqn.dueling=true", "env.name=MountainCar-v0"],
    "layer norm and dueling": ["arm.dqn.layer_norm=true", "arm.dqn.dueling=true"],
    "one-hot": ["env.name=Taxi-v4"],
    "categorical": ["arm.dqn.distribution=categorical", "arm.dqn.value_range=[0,100]"],
    "quantile and dueling": ["arm.dqn.distribution=quantile", "arm.dqn.atoms=9", "arm.dqn.dueling=true"],
    "noisy": ["arm.dqn.noisy=true"],
    "convolution": ["env.name=MinAtar/Breakout-v1"],
    "two convolutions and layer norm": [
        "env.name=MinAtar/Asterix-v0",
        "arm.dqn.convolutions=[{filters=8,size=3,stride=2},{filters=5,size=2,stride=1}]",
        "arm.dqn.layer_norm=true",
    ],
}
COMMON = ["run.episodes=40", "env.reward=native", "run.stop_when_solved=false", "arm.dqn.learning_rate=1e-3"]


def documented_loader() -> Any:
    namespace: dict[str, Any] = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/policies.md").read_text(), re.DOTALL)[0], namespace)
    return namespace["load_policy"]


def own_values(policy: Path, observations: list[list[float]]) -> np.ndarray:
    command = [BUILT / "examples" / "action_values", policy]
    lines = "".join(json.dumps(observation) + "\n" for observation in observations)
    printed = subprocess.run(command, input=lines, text=True, stdout=subprocess.PIPE, check=True).stdout
    return np.array([json.loads(line) for line in printed.splitlines()], np.float32)


def check(name: str, settings: list[str], folder: Path) -> None:
    policy, exported = folder / "policy.safetensors", folder / "policy.onnx"
    options = [f"--set={setting}" for setting in COMMON + settings] + [f"--save={policy}", f"--save={exported}"]
    subprocess.run([BUILT / "qsweep", "train", "--arm=dqn", *options], stdout=subprocess.PIPE, check=True)

    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported)
    width = session.get_inputs()[0].shape[1]
    if name == "one-hot":
        inputs, observations = np.eye(width, dtype=np.float32), [[float(state)] for state in range(width)]
    elif "convolution" in name:
        inputs = (np.random.default_rng(0).random((100, *session.get_inputs()[0].shape[1:])) < 0.1).astype(np.float32)
        observations = inputs.reshape(len(inputs), -1).tolist()
    else:
        inputs = np.random.default_rng(0).normal(size=(500, width)).astype(np.float32)
        observations = inputs.tolist()
    ours = own_values(policy, observations)
    theirs = {
        "PyTorch": documented_loader()(policy)(torch.from_numpy(inputs)).detach().numpy(),
        "onnxruntime": session.run(["action_values"], {"observation": inputs})[0],
    }
    for runtime, values in theirs.items():
        error = float(np.max(np.abs(values - ours) / np.maximum(1, np.abs(ours))))
        print(f"{name}: {runtime} is within {error:.1e} of max(1, |Q|); the largest |Q| is {np.abs(ours).max():.1f}")
        if values.shape != ours.shape or not error <= 1e-5:
            raise SystemExit("that is more than 1e-5")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for case in CASES.items():
            check(*case, Path(temporary))
