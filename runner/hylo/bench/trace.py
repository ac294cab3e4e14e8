from hylo.tools.trace import list_episodes, plot_episode, read_episode

__all__ = ["list_episodes", "plot_episode", "read_episode"]
