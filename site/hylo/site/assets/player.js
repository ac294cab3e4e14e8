// Plays one episode for one policy, or for two side by side. drawing.js draws it in 2D, and stage.js in 3D.
"use strict";

hylo.player = (() => {
  const { load, make } = hylo;
  const here = document.currentScript.src;
  const beside = (path) => new URL(path, here).href;
  const MARKS = { solved: "✓ Solved", failed: "✗ Failed", finished: "Finished", unscored: "Unscored" };
  const SPEEDS = { 0.25: "¼ speed", 0.5: "½ speed", 1: "Real time", 2: "2× speed" };
  let wanted = null; // the episode that is loading or playing
  let request, sight, chosenSpeed, asked;
  let height = 400;

  /** Whether a row's episode number `k` can be played. */
  const has = (row, k, part = "runs") => Boolean(row.motion?.[part]?.some(([first, last]) => first <= k && k <= last));

  function whyNot({ motion, standing }) {
    if (!motion) {
      return ["re-run", "replayed"].includes(standing)
        ? "It cannot be watched, since its simulator offered no scene."
        : "It cannot be watched, since only a machine-checked card has its motion.";
    }
    if (motion.visual && motion.chosen === null) {
      return "This episode is left out. The disturbance shows only in the camera's images, and those are kept of the first seeds of each task.";
    }
    if (motion.chosen === null) {
      const [episodes, mebibytes] = motion.limits;
      return `This episode is left out. Up to ${episodes.toLocaleString("en")} episodes and ${mebibytes} MiB of motion `
        + "are kept of a card: the first seeds of each task.";
    }
    return `This episode is left out, since the site has room for only ${motion.chosen} of this board's episodes: `
      + "those that tell its cards apart, and the first seeds of each task.";
  }

  async function episodeOf({ board, row }, k) {
    const file = row.motion.files.findLastIndex((first) => first <= k);
    return (await load(`${board.cards}${row.slug}.motion${file ? `-${file}` : ""}.js`)).episodes[board.keys[k]];
  }

  const piece = (name) => load(beside(`../../scenes/${name}.js`));

  /** For these episodes: `views`, each an element and the function that moves it to a step, and `notes` to go below. */
  async function picturesOf(sides) {
    if (!sides[0].episode.stage) {
      await load(beside("drawing.js"));
      return hylo.drawing(sides);
    }
    await Promise.all(["painter.js", "orbit.js", "goal.js", "stage.js"].map((script) => load(beside(script))));
    return hylo.stage(sides, piece);
  }

  /** One policy's figure, and the function that moves it to a step. */
  function figure({ name, outcome, score, episode, row, index, gauge, images }, view, paired) {
    const result = outcome === "finished" && score !== undefined ? `Score ${Number(score.toPrecision(4))}` : MARKS[outcome];
    const heading = make("figcaption", {},
      paired ? hylo.sideMark(index) : "", make("bdi", { title: name }, name), make("b", { class: `mark ${outcome}` }, result));
    if (!view) return { element: make("figure", {}, heading, make("p", { class: "absent" }, whyNot(row))), move() {} };
    const state = make("p", { class: "state" });
    const why = episode.endings && outcome !== "finished" ? make("p", { class: "why" }, `It ${episode.endings.join(", and ")}.`) : "";
    const element = make("figure", { class: `${outcome} ${["first", "second"][index]}-side` }, heading, view.element, make("div", {}, state, why));
    view.element.append(images?.element ?? "");
    function move(time) {
      const step = Math.floor(Math.min(time, episode.steps));
      const reading = gauge?.(step);
      view.move(Math.min(time, episode.steps), reading?.counts, (detail) => caption(step, detail || reading?.text));
    }
    /** A view calls this once it shows the step, which without a GPU may be a while. */
    function caption(step, detail) {
      images?.move(step);
      // Frame k follows step k - 1.
      const event = episode.intervened.includes(step - 1) ? ": the shield intervened"
        : episode.held.includes(step - 1) ? ": holding" : "";
      const ended = step === episode.steps;
      element.classList.toggle("ended", ended);
      state.replaceChildren(ended ? `${outcome} after ${step} steps` : `step ${step}${event}`, detail ? make("span", {}, detail) : "");
    }
    return { element, move };
  }

  /** Calls `then` once nearly all of an element is on the screen, or it fills that. */
  function whenSeen(element, then) {
    sight = new IntersectionObserver((seen) => {
      if (!seen.some((one) => one.intersectionRect.height > 0.75 * Math.min(one.boundingClientRect.height, innerHeight))) return;
      sight.disconnect();
      then();
    }, { threshold: Array.from({ length: 21 }, (_, i) => i / 20) });
    sight.observe(element);
  }

  /** The controls. `draw` takes a time in steps, which need not be whole. */
  function transport(scenes, last, hz, draw) {
    const slider = make("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Step" });
    const button = make("button", { type: "button", class: "button" });
    const speed = make("select", { "aria-label": "Speed" },
      Object.keys(SPEEDS).sort().map((value) => make("option", { value }, SPEEDS[value])));
    speed.value = chosenSpeed ?? (hz > 50 ? 0.5 : 1); // a fast simulator's episode may be over within a second
    speed.onchange = () => (chosenSpeed = speed.value);
    let time = 0;
    const move = (to) => {
      time = to;
      slider.value = Math.floor(to);
      draw(to);
    };
    const pause = () => {
      sight?.disconnect();
      cancelAnimationFrame(request);
      button.textContent = "Play";
      button.onclick = start;
    };
    const start = () => {
      let before;
      sight?.disconnect();
      const tick = (now) => {
        // A tab that was hidden goes on from where it was.
        move(Math.min(last, time + (Math.min(now - (before ?? now), 500) / 1000) * hz * speed.value));
        before = now;
        if (time < last) request = requestAnimationFrame(tick);
        else pause();
      };
      move(time < last ? time : 0);
      request = requestAnimationFrame(tick);
      button.textContent = "Pause";
      button.onclick = () => {
        pause();
        move(Math.floor(time));
      };
    };
    slider.oninput = () => {
      pause();
      move(slider.valueAsNumber);
    };
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    move(still ? last : 0);
    pause();
    if (!still) whenSeen(scenes, start);
    return make("div", { class: "transport" }, button, slider, speed);
  }

  function stop() {
    wanted = null;
    sight?.disconnect();
    cancelAnimationFrame(request);
  }

  /** Plays episode number `k` in `place`. Each of the one or two sides has a `board`, a `row`, a `name` and an `outcome`.
      A large episode waits for a click, unless the reader has `chosen` it. */
  async function show(place, k, given, chosen) {
    stop();
    asked ||= chosen;
    const mine = (wanted = {});
    const sides = given.map((side, index) => ({ ...side, index }));
    const playing = sides.filter((side) => has(side.row, k));
    if (!playing.length) {
      const reasons = new Set(sides.map((side) => whyNot(side.row)));
      return place.replaceChildren(make("p", { class: "hint" }, [...reasons].join(" ")));
    }
    if (!asked && playing.some((side) => side.row.motion.large)) {
      const button = make("button", { type: "button", class: "button" }, "▶ Play this episode");
      button.onclick = async () => {
        await show(place, k, given, true);
        place.querySelector(".transport button")?.focus({ preventScroll: true });
        place.scrollIntoView({ block: "nearest" });
      };
      return place.replaceChildren(make("p", { class: "poster" }, button));
    }
    // The page below must not jump while the next episode loads.
    place.replaceChildren(make("p", { class: "hint", style: `min-height:${height}px;margin:0` }, "Loading the episode…"));
    let pictures;
    try {
      await Promise.all(["scenery.js", "readings.js"].map((script) => load(beside(script))));
      await Promise.all(playing.map(async (side) => {
        side.episode = await episodeOf(side, k);
        Object.assign(side, await hylo.readings(side, piece));
      }));
      pictures = await picturesOf(playing);
    } catch (error) {
      return wanted === mine && place.replaceChildren(error.message);
    }
    if (wanted !== mine) return; // the reader has moved on
    const figures = sides.map((side) => figure(side, pictures.views[playing.indexOf(side)], sides.length > 1));
    const scenes = make("div", { class: `scenes${playing[0].episode.stage ? " staged" : ""}` }, figures.map((one) => one.element));
    const orders = new Set(playing.map((side) => side.episode.instruction).filter(Boolean));
    const last = Math.max(...playing.map((side) => side.episode.steps));
    place.replaceChildren(
      orders.size ? make("p", { class: "instruction" }, [...orders].map((text) => make("q", {}, make("bdi", {}, text)))) : "", scenes);
    place.append(transport(scenes, last, playing[0].episode.hz, (time) => figures.forEach((one) => one.move(time))), ...pictures.notes);
    height = place.offsetHeight;
  }

  return { has, show, stop };
})();
