// Episodes in 3D, painted no faster than leaves the page free.
"use strict";

hylo.stage = (() => {
  const { make } = hylo;
  const REST = 1.5; // without a GPU, painting is followed by a pause of this many times its length
  const unpacked = new Map();
  const due = new Map(); // for each picture that is out of date, whether it has moved
  let working = false;

  async function opened({ episode }, load) {
    async function piece(kind, name) {
      const packed = await load(name);
      if (!unpacked.has(name)) unpacked.set(name, hylo.scenery[kind](packed));
      return unpacked.get(name);
    }
    const stage = await load(episode.stage);
    const parts = await Promise.all(stage.parts.map(async (part) => {
      const [mesh, texture] = await Promise.all(["mesh", "texture"].map((kind) => part[kind] && piece(kind, part[kind])));
      return { ...part, mesh, texture };
    }));
    const poses = await hylo.scenery.poses(episode);
    const [first, last] = [0, episode.steps].map((time) => poses(time).map((body) => body.position));
    const ways = first.map((place, body) => Math.hypot(...place.map((part, i) => part - last[body][i])));
    return { ...stage, parts, poses, first, busiest: stage.follow ?? ways.indexOf(Math.max(...ways)) };
  }

  /** The action is between a goal and its thing, which are the last two bodies, or else at the body that goes furthest. */
  function cameraOf(stage, places) {
    const { target, follow, goal, first, busiest } = stage;
    const centre = target.map((part, i) => part + (follow !== null && i < 2 ? places[follow][i] - first[follow][i] : 0));
    return hylo.orbit.camera(stage, centre, goal ? places.at(-1).map((part, i) => (part + places.at(-2)[i]) / 2) : places[busiest]);
  }

  /** Without a GPU, a picture is rough while it moves, and is painted in full once it stands still. */
  async function work() {
    working = true;
    try {
      while (due.size) {
        await new Promise(requestAnimationFrame);
        const [painter, round, began] = [hylo.painter(), [...due], performance.now()];
        const moving = round.some(([, moved]) => moved);
        due.clear();
        for (const [paint, moved] of round) {
          const rough = (moving && !moved) || await paint(painter, painter.slow && moving);
          if (rough && !due.has(paint)) due.set(paint, false);
        }
        if (painter.slow) await new Promise((done) => setTimeout(done, REST * Math.min(performance.now() - began, 500)));
      }
    } finally {
      working = false;
    }
  }

  function view({ name }, stage) {
    const label = `The episode of ${name} in 3D. The arrow keys turn it, or with Shift move it. Plus and minus zoom.`;
    const canvas = make("canvas", { tabindex: 0, role: "img", "aria-label": label });
    const marks = stage.goal && hylo.goal.marks(stage.goal);
    let [time, counts, shown, visible] = [0, undefined, () => {}, false];

    /** Returns whether it must be painted again. */
    async function paint(painter, rough) {
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * Math.min(devicePixelRatio, 2)));
      const [at, tell] = [time, shown];
      if (!width || !visible) {
        tell();
        return false;
      }
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const [now, counted] = [stage.poses(at), counts];
      const places = now.map((body) => body.position);
      const project = await painter.paint(canvas, stage.parts, now, cameraOf(stage, places), rough);
      marks?.move(...places.slice(-2), project, counted);
      tell();
      canvas.ariaBusy = rough || due.has(paint);
      return rough;
    }
    function refresh() {
      canvas.ariaBusy = true;
      due.set(paint, true);
      if (!working) work();
    }
    function move(to, counted, then) {
      if (to !== time) refresh();
      else if (!to) then();
      [time, counts, shown] = [to, counted, then];
    }
    hylo.orbit.listen(canvas);
    new ResizeObserver(refresh).observe(canvas);
    new IntersectionObserver((seen) => (visible = seen.at(-1).isIntersecting) && refresh(), { rootMargin: "50%" }).observe(canvas);
    return { element: make("div", { class: "picture" }, canvas, marks?.element ?? []), move, refresh };
  }

  /** `load` gives a piece of scenery by its name. */
  return async (sides, load) => {
    hylo.painter(); // a browser that cannot draw is told so before it loads the meshes
    const stages = await Promise.all(sides.map((side) => opened(side, load)));
    const views = sides.map((side, index) => view(side, stages[index]));
    const [{ goal, credit }] = stages;
    hylo.orbit.start(stages[0], () => views.forEach((one) => one.refresh()));
    return { views, notes: [goal ? hylo.goal.legend(goal) : "", hylo.orbit.controls(), credit ? make("p", { class: "scene-credit" }, credit) : ""] };
  };
})();
