"""References that released entry points had. A stored protocol or spec may give one in place of the name."""

FORMER_REFERENCES = {
    "hylo.envs.gym:Gym": "gymnasium",
    "hylo.envs.gym:GymBenchmark": "gymnasium",
    "hylo.envs.libero:Libero": "libero",
    "hylo.envs.libero:LiberoBenchmark": "libero",
    "hylo.envs.planar_reach:PlanarReach": "mujoco.planar_reach",
    "hylo.envs.planar_reach:ReachBenchmark": "mujoco/reach-v0",
    "hylo.envs.table_reach:TableBenchmark": "mujoco/table-v0",
    "hylo.envs.table_reach:TableReach": "mujoco.table_reach",
    "hylo.policies.openpi:OpenPi": "openpi",
    "hylo.policies.vla_eval:VlaEval": "vla_eval",
}
