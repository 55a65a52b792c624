"""An environment for the package that Gymnasium replaced."""

import gym


class Old(gym.Env):
    pass
