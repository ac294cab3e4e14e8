from hylo.bench import Drawing, Shape, Traits

from .rink import HALF_WIDTH, HOLE_RADIUS


def scene(state, hidden):
    hole = Shape([(0, 0)], HOLE_RADIUS, (0.1, 0.7, 0.2), goal=True)
    puck = Shape(state["puck"][:, None], 8, trail=True)
    return Drawing((-HALF_WIDTH / 2, -HALF_WIDTH / 2, HALF_WIDTH, HALF_WIDTH), [hole, puck])


PUCK = Traits(runtime="puck-sim", scene=scene, stored_starts=True, self_contained=True)
