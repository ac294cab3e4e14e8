import os
import signal


class Mishaps:
    """Each episode goes wrong in the way that its noise picks."""

    def reset(self, episode):
        self.way = episode.noise_seed % 4

    def act(self, obs):
        if self.way == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        if self.way == 1:
            os._exit(7)
        return [[0, 0]] * (1 if self.way == 2 else 50)
