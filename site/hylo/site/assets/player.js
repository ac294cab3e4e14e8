// Plays one episode of the planar arm for two policies, side by side.
"use strict";

hylo.player = (() => {
  const { make } = hylo;
  const LINKS = [0.3, 0.25];
  let timer;

  /** The shoulder, the elbow and the tip, with y turned over for the screen. */
  function joints([shoulder, elbow]) {
    const [x, y] = [LINKS[0] * Math.cos(shoulder), LINKS[0] * Math.sin(shoulder)];
    const angle = shoulder + elbow;
    return [[0, 0], [x, -y], [x + LINKS[1] * Math.cos(angle), -y - LINKS[1] * Math.sin(angle)]];
  }

  function target({ pos, radius, rgb, goal }) {
    const centre = { cx: pos[0], cy: -pos[1] };
    const fill = `rgb(${rgb.map((part) => Math.round(255 * part)).join(" ")})`;
    return [
      make("circle", { ...centre, r: radius, fill }),
      goal ? make("circle", { ...centre, r: radius + 0.018, class: "goal" }) : [],
    ];
  }

  /** One policy's picture, and the function that moves it to a step. */
  function arm({ letter, name, outcome, episode }) {
    const chip = make("i", { class: `chip ${letter.toLowerCase()}` }, letter);
    const state = make("span");
    const caption = make("figcaption", {}, chip, " ", make("bdi", {}, name), make("br"), state);
    if (!episode?.qpos.length) {
      state.textContent = "No motion: only a machine-checked card has one.";
      return { figure: make("figure", {}, caption), last: 0, move() {} };
    }
    const poses = episode.qpos.map(joints);
    const last = poses.length - 1;
    const [trail, links] = ["trail", "links"].map((look) => make("polyline", { class: look }));
    const picture = make("svg",
      { viewBox: "-0.6 -0.6 1.2 1.2", class: `arm-${letter.toLowerCase()}`, role: "img", "aria-label": `The arm of ${name}` },
      make("circle", { r: LINKS[0] + LINKS[1], class: "reach" }), episode.targets.map(target), trail, links,
      make("circle", { r: 0.026, fill: "currentColor" }));
    function move(wanted) {
      const step = Math.min(wanted, last);
      links.setAttribute("points", poses[step].join(" "));
      trail.setAttribute("points", poses.slice(0, step + 1).map((pose) => pose[2]).join(" "));
      // Pose k follows step k - 1.
      const event = episode.intervened.includes(step - 1) ? ": the shield intervened"
        : episode.held.includes(step - 1) ? ": holding" : "";
      state.textContent = step === last ? `${outcome} after ${last} steps` : `step ${step}${event}`;
    }
    return { figure: make("figure", {}, picture, caption), last, move };
  }

  const stop = () => clearInterval(timer);

  function play(place, sides, hz) {
    const arms = sides.map(arm);
    const last = Math.max(...arms.map((one) => one.last));
    const slider = make("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Step" });
    const button = make("button", { type: "button", class: "button" });
    const move = (step) => {
      slider.value = step;
      for (const one of arms) one.move(step);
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
      make("div", { class: "arms" }, arms.map((one) => one.figure)),
      make("div", { class: "transport" }, button, slider));
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) {
      move(last);
      pause();
    } else start();
  }

  return { play, stop };
})();
