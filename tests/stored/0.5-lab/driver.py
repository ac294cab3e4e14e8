class Driver:
    def act(self, obs):
        return -10 * obs.state["observation"]
