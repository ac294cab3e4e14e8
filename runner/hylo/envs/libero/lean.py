"""robosuite's control step, less the work that changes no bit of it. Importing this imports the simulator.

In the stock loop each of a step's 25 substeps finds the same contacts three times, and looks the arm up by
name. Whatever could round otherwise on another processor stays as it is there: each product of matrices is
made by the same routine, from arrays of the same shape and memory order. So do not merge or compile them.
"""

from typing import Any

import mujoco
import numpy as np
from robosuite.utils import control_utils  # type: ignore[import-not-found]

from hylo.core.environment import Floats

_AFTER_VELOCITY = int(mujoco.mjtStage.mjSTAGE_VEL)
_ARM = slice(7)  # the Panda's joints and motors come first in every scene, and then its fingers'
_LEFT, _RIGHT = 7, 8


class LeanStep:
    """Steps `env` until its next reset. Of its observables, only `sensors` are kept up to date."""

    def __init__(self, env: Any, sensors: list[Any]) -> None:
        self._env, self._sensors = env, sensors
        self._model, self._data = env.sim.model._model, env.sim.data._data
        self._arm = _Arm(env.robots[0].controller, self._model, self._data)
        self._gripper = _Gripper(env.robots[0].gripper.speed, self._model, self._data)
        self._has_reading = True  # the controller's first torques come from what it read during the reset

    def step(self, action: Floats) -> bool:
        """Returns whether the task is solved."""
        env, model, data, arm = self._env, self._model, self._data, self._arm
        closing, timestep = float(np.sign(action[6])), env.model_timestep
        for substep in range(int(env.control_timestep / timestep)):
            mujoco.mj_step1(model, data)
            # The stock loop solves the constraints with the old torques, and again for each reading. Nothing
            # uses those forces, but each solution is the next one's warm start.
            mujoco.mj_forwardSkip(model, data, _AFTER_VELOCITY, True)
            if not self._has_reading:
                mujoco.mj_fwdConstraint(model, data)
                arm.read()
            self._has_reading = False
            if substep == 0:
                arm.aim(action[:6])
            arm.drive()
            self._gripper.drive(closing)
            mujoco.mj_step2(model, data)
            for sensor in self._sensors:
                sensor.update(timestep, env._obs_cache)
        env._post_process()  # lights the stove's burner
        return bool(env._check_success())


class _Arm:
    """Operational space control, with the gains, the goal and the readings of robosuite's `controller`."""

    def __init__(self, controller: Any, model: Any, data: Any) -> None:
        self._controller, self._model, self._data = controller, model, data
        self._site = model.site(controller.eef_name).id
        self._linear, self._angular = np.empty((3, model.nv)), np.empty((3, model.nv))
        self._qvel, self._bias, self._motors = data.qvel, data.qfrc_bias[_ARM], data.ctrl[_ARM]
        self._linear_gains = controller.kp[:3], controller.kd[:3]
        self._angular_gains = controller.kp[3:], controller.kd[3:]
        self._inertia = np.empty((model.nv, model.nv))
        self._rest = controller.initial_joint.copy()  # it may be the very array that `read` overwrites
        self._copies = (
            (controller.ee_pos, data.site_xpos[self._site]),
            (controller.ee_ori_mat, data.site_xmat[self._site].reshape(3, 3)),
            (controller.joint_pos, data.qpos[_ARM]),
            (controller.joint_vel, data.qvel[_ARM]),
            (controller.J_pos, self._linear[:, _ARM]),
            (controller.J_ori, self._angular[:, _ARM]),
            (controller.J_full[:3], self._linear[:, _ARM]),
            (controller.J_full[3:], self._angular[:, _ARM]),
            (controller.mass_matrix, self._inertia[_ARM, _ARM]),
        )

    def read(self) -> None:
        """Refresh the controller's arrays in place, which keeps their memory order."""
        mujoco.mj_jacSite(self._model, self._data, self._linear, self._angular, self._site)
        mujoco.mj_fullM(self._model, self._inertia, self._data.qM)
        for reading, source in self._copies:
            reading[...] = source
        self._controller.ee_pos_vel = self._linear.dot(self._qvel)
        self._controller.ee_ori_vel = self._angular.dot(self._qvel)

    def aim(self, motion: Floats) -> None:
        self._controller.set_goal(motion)

    def drive(self) -> None:
        """A damped spring pulls the hand to its goal, and another the spare freedom to the rest pose."""
        arm = self._controller
        stiffness, damping = self._linear_gains
        linear = (arm.goal_pos - arm.ee_pos) * stiffness - arm.ee_pos_vel * damping
        stiffness, damping = self._angular_gains
        twist = control_utils.orientation_error(arm.goal_ori, arm.ee_ori_mat)
        angular = twist * stiffness - arm.ee_ori_vel * damping
        _, hand_mass, hand_inertia, spare = control_utils.opspace_matrices(
            arm.mass_matrix, arm.J_full, arm.J_pos, arm.J_ori
        )
        wrench = np.concatenate((hand_mass.dot(linear), hand_inertia.dot(angular)))
        torques = arm.J_full.T.dot(wrench) + self._bias
        torques += control_utils.nullspace_torques(
            arm.mass_matrix, spare, self._rest, arm.joint_pos, arm.joint_vel
        )
        np.minimum(np.maximum(torques, arm.actuator_min), arm.actuator_max, out=self._motors)


class _Gripper:
    """The fingers' targets creep towards or away from each other, at `speed` half ranges a substep."""

    def __init__(self, speed: float, model: Any, data: Any) -> None:
        self._speed, self._ctrl, self._closure = speed, data.ctrl, 0.0
        low, high = model.actuator_ctrlrange.T
        self._middle, self._reach = ((high + low) / 2).tolist(), ((high - low) / 2).tolist()

    def drive(self, closing: float) -> None:
        self._closure = min(1.0, max(-1.0, self._closure + self._speed * closing))
        self._ctrl[_LEFT] = self._middle[_LEFT] - self._reach[_LEFT] * self._closure
        self._ctrl[_RIGHT] = self._middle[_RIGHT] + self._reach[_RIGHT] * self._closure
