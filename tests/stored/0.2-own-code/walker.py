from pace import PACE


class Walker:
    def act(self, obs):
        return [PACE]
