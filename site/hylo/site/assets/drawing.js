// Episodes in 2D, from the shapes that their simulator's scene drew.
"use strict";

hylo.drawing = (() => {
  const { make } = hylo;

  /** A motion file's lists end where their value stops changing. */
  const at = (values, step) => values[Math.min(step, values.length - 1)];
  const colourOf = (rgb) => (rgb ? `rgb(${rgb.map((part) => Math.round(255 * part)).join(" ")})` : "currentColor");
  const upright = (track) => track.map(([x, y]) => [x, -y]); // the screen's y points down
  const millimetres = (tenths) => `${(tenths / 10).toFixed(1)}\u00a0mm`;

  function set(element, attributes) {
    for (const [name, value] of Object.entries(attributes)) element?.setAttribute(name, value);
  }

  /** One shape's elements, and the function that moves them to a step. A goal's outline goes over all bodies. */
  function shape({ points, filled, radius, rgb, goal, trail, polygon }) {
    const [colour, tracks] = [colourOf(rgb), points.map(upright)];
    const disc = tracks.length === 1;
    const body = disc
      ? make("circle", { r: radius, stroke: colour, class: "disc" })
      : polygon ? make("polygon") : make("polyline", { stroke: colour, "stroke-width": 2 * radius, class: "line" });
    const outline = goal && disc ? make("circle", { r: radius, class: "goal" }) : null;
    const path = trail ? make("polyline", { class: "trail" }) : null;
    function move(step) {
      const now = tracks.map((track) => at(track, step));
      for (const part of [body, outline]) set(part, disc ? { cx: now[0][0], cy: now[0][1] } : { points: now.join(" ") });
      set(body, { fill: polygon || (disc && at(filled, step)) ? colour : "none" });
      set(path, { points: tracks.at(-1).slice(0, step + 1).join(" ") });
    }
    return { parts: [path ?? [], body], over: outline ?? [], move };
  }

  /** The tip as a point, and the way that is left to the goal's centre. */
  function reaching(goal, tips) {
    const [tip, gap] = [make("polyline", { class: "tip" }), make("polyline", { class: "way" })];
    function move(step) {
      set(tip, { points: `${at(tips, step)} ${at(tips, step)}` });
      set(gap, { points: `${at(tips, step)} ${at(goal, step)}` });
    }
    return { parts: [], over: [gap, tip], move };
  }

  function view({ name, episode: { bounds: [left, bottom, right, top], shapes, reach } }) {
    const goal = reach && shapes.find((one) => one.goal);
    const centres = goal && upright(goal.points[0]);
    const moving = [];
    function picture(attributes) {
      const own = shapes.map(shape);
      if (reach) own.push(reaching(centres, upright(shapes.find((one) => one.trail).points.at(-1))));
      moving.push(...own);
      return make("svg", attributes, own.map((one) => one.parts), own.map((one) => one.over));
    }
    const whole = picture({
      viewBox: `${left} ${-top} ${right - left} ${top - bottom}`, role: "img", "aria-label": `The episode of ${name}, from above`,
    });
    const closeUp = reach && picture({ class: "close-up", "aria-hidden": true });
    function move(time, _, shown) {
      const step = Math.floor(time);
      for (const one of moving) one.move(step);
      if (!reach) return shown("");
      const [[x, y], half] = [at(centres, step), 2.5 * goal.radius];
      set(closeUp, { viewBox: `${x - half} ${y - half} ${2 * half} ${2 * half}` });
      return shown(`${millimetres(at(reach, step))} from the goal`);
    }
    return { element: make("div", { class: "picture" }, whole, closeUp || []), move };
  }

  function legend({ shapes, reach }, sides) {
    const entries = new Map();
    const [first, last] = [sides[0], sides.at(-1)].map((side) => `var(--${["first", "second"][side.index]})`);
    const robot = `linear-gradient(90deg, ${first} 50%, ${last} 0)`;
    const goal = shapes.find((one) => one.goal);
    if (reach) {
      entries.set(`the goal: the tip must come within ${Number((1000 * goal.radius).toPrecision(3))}\u00a0mm of its centre`, { class: "goal" });
      entries.set("the tip", { class: "tip" }).set("the distance left", { class: "way" });
    }
    for (const { label, rgb } of shapes) if (label && !entries.has(label)) entries.set(label, { style: `background:${rgb ? colourOf(rgb) : robot}` });
    if (shapes.some((one) => one.trail)) entries.set("its path", { class: "trail" });
    const items = [...entries].map(([text, look]) => make("span", {}, make("i", look), text));
    return make("p", { class: "scene-key" }, items, reach ? make("span", {}, "The small picture shows the goal enlarged.") : []);
  }

  return (sides) => ({ views: sides.map(view), notes: [legend(sides[0].episode, sides)] });
})();
