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

  const outcome = (row, k) => (row.score?.only && row.outcomes[k] === "0" ? "finished" : OUTCOMES[row.outcomes[k]]);

  function lookOf(rows, k) {
    if (rows.length > 1 && rows[0].score) {
      const [ours, theirs] = rows.map((row) => row.score.episodes?.[k]);
      return ours > theirs ? "first" : theirs > ours ? "second" : "unsolved";
    }
    const solved = rows.map((row) => row.outcomes[k] === "1");
    return solved.every(Boolean) ? "solved" : solved[0] ? "first" : solved[1] ? "second" : "unsolved";
  }

  /** The episode to show first: one that can be watched, and that only the better of two sides solved. Of those, it
      has its images, the level of disturbance that decides the most episodes, and the widest gap in score. */
  function telling(sides) {
    const [{ board }, rows, levels] = [sides[0], sides.map((side) => side.row), sides.at(-1).names ?? []];
    const looks = board.keys.map((_, k) => lookOf(rows, k));
    const count = (look) => looks.filter((one) => one === look).length;
    const worth = ["unsolved", "solved", ...(count("second") > count("first") ? ["first", "second"] : ["second", "first"])];
    const decided = new Map();
    looks.forEach((look, k) => decided.set(levels[k], (decided.get(levels[k]) ?? 0) + (look === worth.at(-1)) / looks.length));
    const gaps = board.keys.map((_, k) => Math.abs(rows[0].score?.episodes?.[k] - rows.at(-1).score?.episodes?.[k]) || 0);
    const widest = gaps.reduce((most, gap) => Math.max(most, gap), 1e-9);
    const playable = (part, k) => rows.filter((row) => player.has(row, k, part)).length;
    const merits = looks.map((look, k) => (outcome(rows[0], k)
      ? 16 * playable("runs", k) + 4 * worth.indexOf(look) + playable("seen", k) + decided.get(levels[k]) + gaps[k] / widest : -1));
    return merits.indexOf(merits.reduce((best, merit) => Math.max(best, merit)));
  }

  /** A card of a variant's `board` beside its clean one. */
  function disturbed(base, board, row) {
    const clean = base.rows.find((one) => one.slug === row.clean);
    return [{ board: base, row: clean, name: "clean" }, { board, row, name: "disturbed", names: board.disturbed }];
  }

  /** What the player takes for an episode. */
  const played = (sides, k) => sides.map((side) =>
    ({ ...side, name: side.names?.[k] ?? side.name, outcome: outcome(side.row, k), score: side.row.score?.episodes?.[k] }));

  /** The episode that the address names, perhaps without its task's folder. */
  function named(keys) {
    const key = view.get("episode");
    const found = keys.filter((one) => one.endsWith(`/${key}`));
    return found.length === 1 && !keys.includes(key) ? found[0] : key;
  }

  /** An episode's key, and on a variant's board what it meets there. */
  function titleOf(sides, k) {
    const { keys, disturbed: levels } = sides[0].board;
    return [make("b", {}, make("bdi", {}, keys[k])), levels && !sides[0].names ? ` under ${levels[k]}` : ""];
  }

  /** Links between a card and a pair lead to the episode that the reader has chosen. */
  function carry() {
    for (const link of document.querySelectorAll(".same-episode")) link.href = view.with({ episode: view.get("episode") }, link.href);
  }

  function clear() {
    player.stop();
    byId("player").replaceChildren();
  }

  /** Each of the one or two sides has a `board`, a `row` and a `name`. By episode, it may have `steps`, `scores`, `status` and
      `interventions`. Returns the function that opens the address's episode, or else the most telling. */
  function draw(sides) {
    const [{ board }, rows] = [sides[0], sides.map((side) => side.row)];
    const playing = board.keys.map((_, k) => rows.every((row) => player.has(row, k)));
    const onlySome = playing.includes(true) && playing.includes(false);

    function told(side, k) {
      const [steps, score, status, shield] = ["steps", "scores", "status", "interventions"].map((part) => side[part]?.[k] ?? null);
      const details = [
        status, steps !== null && `${steps} steps`, score !== null && `score ${Number(score.toPrecision(4))}`,
        shield && `shield interventions: ${shield}`,
      ].filter(Boolean).join(", ");
      return `${sides.length > 1 ? `${side.names?.[k] ?? side.name} ` : ""}${outcome(side.row, k)}${details && ` (${details})`}`;
    }

    const describe = (k) => sides.map((side) => told(side, k)).join(", ");

    const chips = [];
    let start = 0;
    byId("episodes").replaceChildren(...board.tasks.flatMap(([task, total], place) => {
      const numbers = Array.from({ length: total }, () => start++).filter((k) => outcome(rows[0], k));
      const own = numbers.map((k) => {
        const unscored = sides.some((side) => outcome(side.row, k) === "unscored") ? " unscored" : "";
        const [low, high] = board.span ?? [];
        const shade = !rows[1] && rows[0].score?.only && rows[0].score.episodes ? ` heat${Math.round((5 * (rows[0].score.episodes[k] - low)) / (high - low))}` : "";
        const marked = onlySome && playing[k];
        const title = `${board.keys[k]}: ${describe(k)}${marked ? ". It can be watched" : ""}`;
        const chip = make("button", { type: "button", class: `chip ${lookOf(rows, k)}${shade}${unscored}${marked ? " plays" : ""}`, value: k, title, "aria-label": title, tabindex: -1 });
        chips.push(chip);
        return chip;
      });
      const counts = sides.map((side) => numbers.filter((k) => outcome(side.row, k) === "solved").length);
      const totals = rows[0].score ? `mean score ${rows.map((row) => row.score.tasks[place][0]).join(" against ")}`
        : `${counts.join(" against ")} of ${own.length}`;
      const heading = make("h3", { class: "task" }, make("bdi", {}, task), " ", make("small", {}, totals));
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
      await view.set({ episode: board.keys[target.value] }, "episode");
      byId("episode").scrollIntoView({ block: "nearest" });
    };

    const usual = telling(sides);
    const purpose = rows.some((row) => row.motion) ? "to watch it" : "for its details";
    byId("episodes-hint").textContent =
      `Choose an episode ${purpose}.${onlySome ? " Those with a dot can be watched." : ""} The arrow keys move between episodes.`;

    let opened;
    // An episode that the reader has played is chosen too.
    byId("player").onclick = () => {
      history.replaceState(null, "", view.with({ episode: board.keys[opened.value] }));
      carry();
    };
    return async () => {
      carry();
      const key = named(board.keys);
      const chip = chips.find((one) => (key ? board.keys[one.value] === key : Number(one.value) === usual));
      if (chip && chip === opened) return;
      opened?.removeAttribute("aria-current");
      stopAt((opened = chip) ?? chips[0]);
      clear();
      if (!chip) {
        const said = ["There is no episode ", make("b", {}, make("bdi", {}, key)), " here. Choose one below."];
        return byId("episode-text").replaceChildren(make("p", { class: "notice" }, said));
      }
      chip.setAttribute("aria-current", true);
      const [grid, { offsetTop }] = [byId("episodes"), chip];
      if (offsetTop < grid.scrollTop || offsetTop > grid.scrollTop + grid.clientHeight) grid.scrollTop = offsetTop - 40;
      const k = Number(chip.value);
      byId("episode-text").replaceChildren(...titleOf(sides, k), `: ${describe(k)}.`);
      await player.show(byId("player"), k, played(sides, k), Boolean(key));
    };
  }

  return { clear, disturbed, draw, played, telling, titleOf };
})();
