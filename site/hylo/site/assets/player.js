// Plays one episode for one policy, or two side by side, from the shapes that its simulator's scene drew.
"use strict";

hylo.player = (() => {
  const { make } = hylo;
  let timer;

  /** A motion file's lists end where their value stops changing. */
  const at = (values, step) => values[Math.min(step, values.length - 1)];

  /** One shape's elements, and the function that moves them to a step. The screen's y points down. */
  function shape({ points, filled, radius, rgb, goal, trail }) {
    const colour = rgb ? `rgb(${rgb.map((part) => Math.round(255 * part)).join(" ")})` : "currentColor";
    const tracks = points.map((track) => track.map(([x, y]) => [x, -y]));
    const disc = tracks.length === 1;
    const body = disc
      ? make("circle", { r: radius, stroke: colour, class: "disc" })
      : make("polyline", { stroke: colour, "stroke-width": 2 * radius, class: "line" });
    const outline = goal ? make(disc ? "circle" : "polyline", { r: radius, class: "goal" }) : null;
    const path = trail ? make("polyline", { class: "trail" }) : null;
    function move(step) {
      const now = tracks.map((track) => at(track, step));
      const place = disc ? { cx: now[0][0], cy: now[0][1] } : { points: now.join(" ") };
      for (const [name, value] of Object.entries(place)) [body, outline].forEach((part) => part?.setAttribute(name, value));
      body.setAttribute("fill", disc && at(filled, step) ? colour : "none");
      path?.setAttribute("points", tracks.at(-1).slice(0, step + 1).join(" "));
    }
    return { parts: [path, body, outline].filter(Boolean), move };
  }

  /** One policy's picture, and the function that moves it to a step. */
  function scene({ name, outcome, episode }, side, sides) {
    const chip = sides.length > 1 ? hylo.sideMark(side) : "";
    const state = make("span");
    const caption = make("figcaption", {}, chip, " ", make("bdi", {}, name), make("br"), state);
    if (!episode) {
      state.textContent = "No motion: only a machine-checked card has one.";
      return { figure: make("figure", {}, caption), last: 0, move() {} };
    }
    const [left, bottom, right, top] = episode.bounds;
    const [shapes, last] = [episode.shapes.map(shape), episode.steps];
    const picture = make("svg",
      {
        viewBox: `${left} ${-top} ${right - left} ${top - bottom}`,
        class: `scene-${"ab"[side]}`, role: "img", "aria-label": `The episode of ${name}, from above`,
      },
      shapes.map((one) => one.parts));
    function move(wanted) {
      const step = Math.min(wanted, last);
      for (const one of shapes) one.move(step);
      // Frame k follows step k - 1.
      const event = episode.intervened.includes(step - 1) ? ": the shield intervened"
        : episode.held.includes(step - 1) ? ": holding" : "";
      state.textContent = step === last ? `${outcome} after ${last} steps` : `step ${step}${event}`;
    }
    return { figure: make("figure", {}, picture, caption), last, move };
  }

  let wanted = null; // the episode that is loading or playing

  function stop() {
    wanted = null;
    clearInterval(timer);
  }

  function play(place, sides) {
    const { hz } = sides.find((side) => side.episode).episode;
    const scenes = sides.map(scene);
    const last = Math.max(...scenes.map((one) => one.last));
    const slider = make("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Step" });
    const button = make("button", { type: "button", class: "button" });
    const move = (step) => {
      slider.value = step;
      for (const one of scenes) one.move(step);
    };
    const pause = () => {
      stop();
      button.textContent = "Play";
      button.onclick = start;
    };
    const start = () => {
      stop();
      move(slider.valueAsNumber < last ? slider.valueAsNumber : 0);
      timer = setInterval(() => (slider.valueAsNumber < last ? move(slider.valueAsNumber + 1) : pause()), 1000 / hz);
      button.textContent = "Pause";
      button.onclick = pause;
    };
    slider.oninput = () => {
      pause();
      move(slider.valueAsNumber);
    };
    place.replaceChildren(
      make("div", { class: "scenes" }, scenes.map((one) => one.figure)),
      make("div", { class: "transport" }, button, slider));
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) {
      move(last);
      pause();
    } else start();
  }

  /** Whether a row's episode number `k` can be played. */
  const has = (row, k) => row.motion;

  /** Plays episode number `k` of `board` in `place`. Each of the one or two sides has a `row`, a `name` and an `outcome`. */
  async function show(place, board, k, sides) {
    const mine = (wanted = {});
    const motions = await Promise.all(sides.map(({ row }) => row.motion && hylo.load(`${board.cards}${row.slug}.motion.js`)));
    if (wanted !== mine) return; // the reader has moved on
    const loaded = sides.map((side, index) => ({ ...side, episode: motions[index]?.episodes?.[board.keys[k]] }));
    if (loaded.some((side) => side.episode)) play(place, loaded);
  }

  return { has, show, stop };
})();
