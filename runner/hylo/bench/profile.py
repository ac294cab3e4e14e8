from hylo.runtimes.profile import profile_path, read_profile
from hylo.tools.profile import remove_runtime, set_runtime, show_profile

__all__ = ["profile_path", "read_profile", "remove_runtime", "set_runtime", "show_profile"]
