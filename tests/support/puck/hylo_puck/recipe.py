from hylo.bench import Recipe


class PuckRecipe(Recipe):
    runtime = "puck-sim"
    requirements = ("puck-physics==3.1",)

    def variables(self, venv, earlier):
        return {"PUCK_ICE": "smooth", **earlier}

    def finish(self, venv, assets, variables):
        venv.run([venv.python, "-c", "import puck_physics"], "the physics does not load", variables)
