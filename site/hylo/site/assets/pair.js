// The page of any two rows of a board, named in the address as ?a=CARD&b=CARD.
"use strict";

{
  const { byId, make, stats, verdict, view } = hylo;

  function complain(message) {
    byId("problem").textContent = message;
    byId("problem").hidden = !message;
  }

  function summary(board, row) {
    const [solved, n] = [stats.count(row.outcomes, "1"), row.outcomes.length];
    const [low, high] = stats.successInterval(solved, n);
    const tags = [row.rank === null && "privileged", row.imported && (row.paired ? "imported" : "imported, unpaired")];
    return [
      make("p", {},
        make("strong", {}, stats.percent(solved / n)),
        make("i", { class: "bar", style: `--l:${100 * low};--m:${(100 * solved) / n};--h:${100 * high}` })),
      make("p", { class: "hint" },
        `${solved} of ${n} solved (95% interval ${stats.fixed(100 * low)}–${stats.fixed(100 * high)}%). `,
        row.rank === null ? "" : `Rank ${row.rank}. `,
        make("a", { href: `${board.cards}${row.slug}.html` }, "Its card")),
      make("p", { class: "hint" },
        make("span", { class: `trust ${row.level}` }, row.level), " ",
        tags.filter(Boolean).map((tag) => [make("span", { class: "tag" }, tag), " "]),
        row.level === "self-reported" ? "The score is its author's word." : board.meanings[row.level]),
    ];
  }

  function cautions(pair, [a, b]) {
    return [
      !pair.paired && "A card's starts are unknown, so episodes cannot be paired. Fisher's exact test compares the totals instead.",
      !pair.ranked && "A privileged entry read the simulator's hidden state, so it is shown for reference, not ranked.",
      a.starts && b.starts && a.starts !== b.starts
        && "The cards' starts differ: the simulator began these episodes differently, so the pairs may not be alike.",
    ].filter(Boolean).map((text) => make("p", { class: "notice" }, text));
  }

  function show(board, allSteps, places) {
    const rows = places.map((place) => board.rows[place]);
    const [a, b] = rows;
    byId("side-a").replaceChildren(...summary(board, a));
    byId("side-b").replaceChildren(...summary(board, b));
    byId("findings").hidden = a === b;
    hylo.episodes.close();
    if (a === b) return complain("Choose two different entries.");

    const pair = stats.pair(board, a, b);
    const names = a.name === b.name ? [`${a.name} (A)`, `${b.name} (B)`] : [a.name, b.name];
    const steps = places.map((place) => allSteps[place]);
    const speed = pair.paired && steps.every(Boolean) ? stats.steps(a, b, ...steps) : null;
    document.title = `${names.join(" against ")} · ${title}`;
    byId("verdict").parentElement.dataset.lead = pair.lead;
    byId("verdict").replaceChildren(...verdict.headline(pair, names, speed));
    byId("grounds").textContent = verdict.explanation(pair, names);
    byId("cautions").replaceChildren(...cautions(pair, rows));
    byId("difference").replaceChildren(...verdict.difference(pair));
    for (const id of ["table-section", "steps-section", "episodes-section"]) byId(id).hidden = !pair.paired;
    byId("table").replaceChildren(...(pair.paired ? verdict.table(pair) : []));
    byId("episodes").replaceChildren();
    if (pair.paired) {
      byId("steps").textContent = speed
        ? verdict.steps(speed, names)
        : "They cannot be compared, since a card does not give its steps.";
      hylo.episodes.draw(board, rows, steps);
    }
    const files = rows.map((row) => make("a", { href: `${board.cards}${row.slug}.json`, download: "" }, `${row.slug}.json`));
    byId("own-cards").replaceChildren("Download ", files[0], " and ", files[1], ". The command tests the pair alone, with no correction.");
    document.querySelector(".copyable code").textContent = `hylo bench compare ${a.slug}.json ${b.slug}.json`;
  }

  const title = document.title;

  Promise.all([hylo.load("outcomes.js"), hylo.load("steps.js")]).then(([board, steps]) => {
    if (board.rows.length < 2 || !board.keys.length) return complain("This board has no two entries with episodes to compare.");
    const menus = [byId("choose-a"), byId("choose-b")];
    const wanted = [view.get("a"), view.get("b")];
    const places = wanted.map((slug) => board.rows.findIndex((row) => row.slug === slug));
    const missing = wanted.filter((slug, side) => slug && places[side] < 0);
    for (const side of [0, 1]) if (places[side] < 0) places[side] = places[1 - side] === 0 ? 1 : 0;
    menus.forEach((menu, side) => {
      for (const row of board.rows) menu.add(new Option(row.name, row.slug));
      menu.selectedIndex = places[side];
      menu.onchange = () => {
        complain("");
        view.set({ a: menus[0].value, b: menus[1].value });
        show(board, steps, menus.map((one) => one.selectedIndex));
      };
    });
    byId("pair").hidden = false;
    show(board, steps, places);
    if (missing.length) complain(`This board has no card named ${missing.join(" or ")}, so another entry is shown instead.`);
  }, (error) => complain(error.message));
}
