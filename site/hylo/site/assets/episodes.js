// A pair's grid of episodes, and the one that the reader opens.
"use strict";

hylo.episodes = (() => {
  const { byId, make, player, view } = hylo;
  const OUTCOMES = { 1: "solved", 0: "unsolved", "-": "unscored" };
  const MOVES = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
  let opened = null;

  function close() {
    opened = null;
    player.stop();
    byId("player").replaceChildren();
    byId("episode").hidden = true;
  }

  /** `steps` has each row's steps, or null. */
  function draw(board, rows, steps) {
    const told = (k) => rows.map((row, side) =>
      `${"AB"[side]} ${OUTCOMES[row.outcomes[k]]}${steps[side]?.[k] == null ? "" : ` (${steps[side][k]} steps)`}`).join(", ");

    async function open(k) {
      close();
      const key = board.keys[k];
      const mine = (opened = {});
      chips.forEach((chip, other) => chip.setAttribute("aria-pressed", other === k));
      view.set({ episode: key });
      byId("episode").hidden = false;
      byId("episode-text").replaceChildren(make("b", {}, make("bdi", {}, key)), `: ${told(k)}.`);
      try {
        const motions = await Promise.all(rows.map((row) => row.motion && hylo.load(`${board.cards}${row.slug}.motion.js`)));
        if (opened !== mine) return; // the reader has moved on
        const sides = rows.map((row, side) =>
          ({ letter: "AB"[side], name: row.name, outcome: OUTCOMES[row.outcomes[k]], episode: motions[side]?.episodes?.[key] }));
        if (sides.some((side) => side.episode)) player.play(byId("player"), sides);
      } catch (error) {
        byId("player").textContent = error.message;
      }
      byId("episode").scrollIntoView({ block: "nearest" });
    }

    const chips = board.keys.map((key, k) => {
      const [a, b] = rows.map((row) => row.outcomes[k] === "1");
      const look = a && b ? "both" : a ? "a" : b ? "b" : "neither";
      const unscored = rows.some((row) => row.outcomes[k] === "-") ? " unscored" : "";
      const label = `${key}: ${told(k)}`;
      const chip = make("button",
        { type: "button", class: `chip ${look}${unscored}`, title: label, "aria-label": label, "aria-pressed": false, tabindex: k ? -1 : 0 },
        a === b ? "" : look.toUpperCase());
      chip.onclick = () => open(k);
      chip.onkeydown = (event) => {
        if (!(event.key in MOVES) || event.altKey || event.metaKey) return;
        event.preventDefault();
        chips[k + MOVES[event.key]]?.focus();
      };
      // The grid is one stop for the Tab key, wherever the arrows left it.
      chip.onfocus = () => chips.forEach((other) => (other.tabIndex = other === chip ? 0 : -1));
      return chip;
    });

    let start = 0;
    byId("episodes").replaceChildren(...board.tasks.map(([task, total]) => make("div", {},
      make("h3", { class: "task" }, make("bdi", {}, task)),
      make("div", { class: "squares" }, chips.slice(start, (start += total))))));
    byId("episodes-hint").textContent = rows.some((row) => row.motion)
      ? "Choose an episode to watch both policies. The arrow keys move between episodes."
      : "Choose an episode for its details. Machine-checked cards also play here, if their simulator offers a scene.";
    close();
    const wanted = board.keys.indexOf(view.get("episode"));
    if (wanted >= 0 && view.get("episode")) open(wanted);
  }

  return { close, draw };
})();
