// What an episode shows beside its picture: the measure that decides it, and the images that its policy was given.
"use strict";

hylo.readings = (() => {
  const { make } = hylo;
  const UNKNOWN = -1e9;

  /** Where a task's distance is not the straight line. `reach` is how far each axis may be off, or null if it does not count. */
  function howMeasured(goal) {
    if (!goal || new Set(goal.reach).size === 1) return "";
    if (!goal.reach) return ", by the task's own measure";
    return new Set(goal.reach.filter(Boolean)).size > 1 ? ", weighted by direction" : ", in the directions that count";
  }

  /** A function from a step to the measure in words, and to whether that `counts`. */
  async function gaugeOf({ name, unit, higher, threshold, tick, values }, goal) {
    const ticks = await hylo.scenery.unpacked(values);
    const amount = (value) => `${Number((unit === "m" ? 1000 * value : value).toPrecision(7))}\u00a0${unit === "m" ? "mm" : unit}`.trim();
    return (step) => {
      const now = ticks[Math.min(step, ticks.length - 1)];
      if (now === UNKNOWN) return null;
      const edge = Number((threshold / tick).toFixed(6));
      const value = name === "goal_distance" ? `${amount(now * tick)} from the goal${howMeasured(goal)}` : `${name.replaceAll("_", " ")} ${amount(now * tick)}`;
      return { text: `${value} (${amount(threshold)} or ${higher ? "more" : "less"} counts)`, counts: higher ? now >= edge : now <= edge };
    };
  }

  /** `strip` has the images from top to bottom. One that was not `asked` for was drawn again from the card's replay. */
  function imagesOf({ steps, cameras, asked }, strip, name) {
    const height = strip.height / steps.length;
    const canvas = make("canvas", { width: strip.width, height, role: "img", "aria-label": `What the camera showed ${name}` });
    const label = make("span");
    let shown;
    function move(step) {
      const place = Math.max(0, steps.findLastIndex((one) => one <= step));
      if (place === shown) return;
      canvas.getContext("2d").drawImage(strip, 0, -(shown = place) * height);
      label.textContent = `${asked ? "what it saw" : "its camera"}, step ${steps[place]}`;
    }
    return { element: make("div", { class: "seen", style: `--cameras:${cameras.length}` }, canvas, label), move };
  }

  /** `load` gives a piece of scenery by its name. */
  return async ({ episode: { gauge, images, stage }, name }, load) => ({
    gauge: gauge && await gaugeOf(gauge, stage && (await load(stage)).goal),
    images: images && imagesOf(images, await hylo.scenery.texture(await load(images.strip)), name),
  });
})();
