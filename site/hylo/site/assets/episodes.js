// The grid of a card's or a pair's episodes, and the one that is open. The address names it as ?episode=KEY.
"use strict";

hylo.episodes = (() => {
  const { byId, make, player, view } = hylo;
  const OUTCOMES = { 1: "solved", 0: "failed", "-": "unscored" };

  /** The chip that an arrow key leads to. Up and Down go by the rows on the screen. */
  function neighbour(chips, from, key) {
    const way = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
    if (key === "ArrowLeft" || key === "ArrowRight") return chips[from + way];
    const start = chips[from].getBoundingClientRect();
    let best = null;
    for (let place = from + way; chips[place]; place += way) {
      const { top, left } = chips[place].getBoundingClientRect();
      if (top === start.top) continue;
      if (best && top !== best.top) break;
      const distance = Math.abs(left - start.left);
      if (!best || distance < best.distance) best = { chip: chips[place], top, distance };
    }
    return best?.chip;
  }

  function clear() {
    player.stop();
    byId("player").replaceChildren();
  }

  /** Each of the one or two sides has a `row` and a `name`. By episode, it may have `steps`, `scores`, `status` and
      `interventions`. Returns the function that opens the address's episode, or else one with the first of `looks`. */
  function draw(board, sides, looks) {
    const outcome = (side, k) => OUTCOMES[side.row.outcomes[k]];

    function told(side, k) {
      const [steps, score, status, shield] = ["steps", "scores", "status", "interventions"].map((part) => side[part]?.[k] ?? null);
      const details = [
        status, steps !== null && `${steps} steps`, score !== null && `score ${Number(score.toPrecision(4))}`,
        shield && `shield interventions: ${shield}`,
      ].filter(Boolean).join(", ");
      return `${sides.length > 1 ? `${side.name} ` : ""}${outcome(side, k)}${details && ` (${details})`}`;
    }

    const describe = (k) => sides.map((side) => told(side, k)).join(", ");

    function lookOf(k) {
      const solved = sides.map((side) => side.row.outcomes[k] === "1");
      return solved.every(Boolean) ? "solved" : solved[0] ? "first" : solved[1] ? "second" : "unsolved";
    }

    const chips = [];
    let start = 0;
    byId("episodes").replaceChildren(...board.tasks.flatMap(([task, total]) => {
      const numbers = Array.from({ length: total }, () => start++).filter((k) => outcome(sides[0], k));
      const own = numbers.map((k) => {
        const unscored = sides.some((side) => outcome(side, k) === "unscored") ? " unscored" : "";
        const title = `${board.keys[k]}: ${describe(k)}`;
        const chip = make("button", { type: "button", class: `chip ${lookOf(k)}${unscored}`, value: k, title, "aria-label": title, tabindex: -1 });
        chips.push(chip);
        return chip;
      });
      const counts = sides.map((side) => numbers.filter((k) => outcome(side, k) === "solved").length);
      const heading = make("h3", { class: "task" }, make("bdi", {}, task), " ", make("small", {}, `${counts.join(" against ")} of ${own.length}`));
      return own.length ? [heading, make("div", { class: "squares" }, own)] : [];
    }));

    // The grid is one stop for the Tab key, wherever the arrows left it.
    function stopAt(chip) {
      byId("episodes").querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
      chip.tabIndex = 0;
    }
    byId("episodes").onkeydown = (event) => {
      if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
      event.preventDefault();
      const next = neighbour(chips, chips.indexOf(event.target), event.key);
      if (next) stopAt(next);
      next?.focus();
    };
    byId("episodes").onclick = async ({ target }) => {
      if (!target.matches("button")) return;
      await view.set({ episode: board.keys[target.value] }, Boolean(view.get("episode")));
      byId("episode").scrollIntoView({ block: "nearest" });
    };

    const playable = (chip) => sides.filter((side) => player.has(side.row, Number(chip.value))).length;
    const telling = looks.map((look) => chips.filter((chip) => chip.classList.contains(look))).find((some) => some.length) ?? chips;
    const usual = telling.reduce((best, chip) => (playable(chip) > playable(best) ? chip : best), telling[0]);
    byId("episodes-hint").textContent = `Choose an episode ${chips.some(playable) ? "to watch it" : "for its details"}. `
      + "The arrow keys move between episodes.";

    let opened = null;
    return async () => {
      const chip = chips.find((one) => board.keys[one.value] === view.get("episode")) ?? usual;
      if (chip === opened) return;
      opened?.removeAttribute("aria-current");
      (opened = chip).setAttribute("aria-current", true);
      stopAt(chip);
      const k = Number(chip.value);
      byId("episode-text").replaceChildren(make("b", {}, make("bdi", {}, board.keys[k])), `: ${describe(k)}.`);
      clear();
      try {
        await player.show(byId("player"), board, k, sides.map((side) => ({ ...side, outcome: outcome(side, k) })));
      } catch (error) {
        byId("player").textContent = error.message;
      }
    };
  }

  return { clear, draw };
})();
