// Episodes in 3D. All pictures share one camera, which the reader turns and zooms.
"use strict";

hylo.stage = (() => {
  const { make } = hylo;
  const STEEPEST = 1.55; // radians above the horizon
  const KEYS = { ArrowLeft: [0.15, 0, 1], ArrowRight: [-0.15, 0, 1], ArrowUp: [0, -0.1, 1], ArrowDown: [0, 0.1, 1], "+": [0, 0, 0.8], "=": [0, 0, 0.8], "-": [0, 0, 1.25] };
  const unpacked = new Map();
  const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
  let orbit = {}; // it stays from one episode to the next while the stage's own camera is the same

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
    return { ...stage, parts, poses: await hylo.scenery.poses(episode) };
  }

  function cameraOf({ eye, target, follow, poses }, now) {
    const [x, y, z] = eye.map((part, i) => part - target[i]);
    const distance = Math.hypot(x, y, z) * orbit.zoom;
    const around = Math.atan2(y, x) + orbit.around;
    const own = Math.atan2(z, Math.hypot(x, y));
    const above = clamp(own + orbit.above, Math.min(own, 0), STEEPEST);
    orbit.above = above - own;
    const start = follow === null ? null : poses(0)[follow].position;
    const centre = target.map((part, i) => part + (start && i < 2 ? now[follow].position[i] - start[i] : 0));
    const way = [Math.cos(around) * Math.cos(above), Math.sin(around) * Math.cos(above), Math.sin(above)];
    return [centre.map((part, i) => part + distance * way[i]), centre];
  }

  /** `change` takes radians around, radians up, and a factor for the distance. */
  function listen(canvas, change) {
    const pointers = new Map();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    };
    canvas.onlostpointercapture = (event) => pointers.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      pointers.set(event.pointerId, event);
      const other = [...pointers.values()].find((one) => one !== event);
      const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
      if (other) change(0, 0, apart(before) / apart(event));
      else change((before.clientX - event.clientX) / 120, (event.clientY - before.clientY) / 120, 1);
    };
    // The wheel scrolls the page until the reader has taken hold of the picture.
    canvas.addEventListener("wheel", (event) => {
      if (document.activeElement !== canvas && !event.ctrlKey) return;
      event.preventDefault();
      change(0, 0, 1.1 ** Math.sign(event.deltaY));
    }, { passive: false });
    canvas.onkeydown = (event) => {
      if (!(event.key in KEYS) || event.altKey || event.metaKey || event.ctrlKey) return;
      event.preventDefault();
      change(...KEYS[event.key]);
    };
  }

  function view({ name }, stage, change) {
    const canvas = make("canvas", { tabindex: 0, role: "img", "aria-label": `The episode of ${name} in 3D. The arrow keys turn it, and plus and minus zoom.` });
    let [time, painted] = [0, ""];
    function paint() {
      const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * Math.min(devicePixelRatio, 2)));
      const wanted = JSON.stringify([time, orbit, width]);
      if (!width || wanted === painted) return;
      painted = wanted;
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const now = stage.poses(time);
      hylo.painter()(canvas, stage.parts, now, ...cameraOf(stage, now));
    }
    function move(to) {
      time = to;
      paint();
    }
    listen(canvas, change);
    new ResizeObserver(paint).observe(canvas);
    return { element: make("div", { class: "picture" }, canvas), move, paint };
  }

  /** `load` gives a piece of scenery by its name. */
  return async (sides, load) => {
    hylo.painter(); // a browser that cannot draw is told so before it loads the meshes
    const stages = await Promise.all(sides.map((side) => opened(side, load)));
    const fresh = { around: 0, above: 0, zoom: 1, from: String([stages[0].eye, stages[0].target]) };
    if (orbit.from !== fresh.from) orbit = { ...fresh };
    function change(around, above, zoom) {
      Object.assign(orbit, { around: orbit.around + around, above: orbit.above + above, zoom: clamp(orbit.zoom * zoom, 0.15, 5) });
      requestAnimationFrame(() => views.forEach((one) => one.paint()));
    }
    const views = sides.map((side, index) => view(side, stages[index], change));
    const button = (text, label, onclick) =>
      Object.assign(make("button", { type: "button", class: "button quiet", "aria-label": label }, text), { onclick });
    const controls = make("p", { class: "scene-key" },
      make("span", {}, "Drag to turn the view."),
      button("+", "Zoom in", () => change(...KEYS["+"])),
      button("−", "Zoom out", () => change(...KEYS["-"])),
      button("Reset view", "Reset view", () => {
        orbit = { ...fresh };
        change(0, 0, 1);
      }));
    return { views, notes: [controls, stages[0].credit ? make("p", { class: "scene-credit" }, stages[0].credit) : ""] };
  };
})();
