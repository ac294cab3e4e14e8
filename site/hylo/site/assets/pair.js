// The page of any two cards of a board, named in the address as ?a=CARD&b=CARD.
"use strict";

{
  const { byId, make, stats, verdict, view } = hylo;
  const title = document.title;
  const menus = [byId("choose-a"), byId("choose-b")];

  function complain(message) {
    byId("problem").textContent = message;
    byId("problem").hidden = !message;
  }

  /** What the board ranks a row by: the figure, the places of its mark and band, and a sentence on it. */
  function result({ outcomes, score }) {
    if (score) return [score.mean, ...score.bar, score.episodes ? `Mean score (95% CI ${score.interval}). ` : "It has no rank. "];
    const [solved, n] = [stats.count(outcomes, "1"), stats.tried(outcomes).length];
    const band = stats.successInterval(solved, n);
    const [low, high] = band.map((end) => stats.fixed(100 * end));
    return [stats.percent(solved / n), solved / n, band, `${solved} of ${n} solved (95% CI ${low}–${high}%). `];
  }

  function summary(board, row) {
    const [figure, mark, band, sentence] = result(row);
    return [
      make("p", { class: "rate" },
        make("strong", {}, figure),
        band ? make("i", { class: "bar", style: `--l:${100 * band[0]};--m:${100 * mark};--h:${100 * band[1]}` }) : []),
      make("p", { class: "hint" },
        sentence,
        make("a", { class: "same-episode", href: `${board.cards}${row.slug}.html` }, "Its card"), " ",
        make("span", { class: `trust ${row.standing.split(" ")[0]}`, title: board.meanings[row.standing] }, row.standing), " ",
        row.tags.map(([text, caution]) => [make("span", { class: caution ? "tag caution" : "tag" }, text), " "])),
    ];
  }

  function cautions(board, pair, rows) {
    const standings = new Set(rows.map((row) => row.standing));
    return [
      standings.has("failed its check") && board.meanings["failed its check"],
      pair.drifted && board.drift,
    ].filter(Boolean).map((text) => make("p", { class: "notice" }, text)).concat([
      rows.some((row) => row.seeded)
        && "This compares two checkpoints, not their methods: another training seed may come out differently. The board's ranking compares methods.",
      !pair.paired && "A card's starts are unknown, so episodes cannot be paired. Fisher's exact test compares the totals instead.",
      rows.some((row) => row.tags.some(([text]) => text === "privileged"))
        && "A privileged policy read the simulator's hidden state, so it is shown for reference, not ranked.",
    ].filter(Boolean).map((text) => make("p", { class: "notice calm" }, text)));
  }

  /** Returns the function that opens an episode, if the pair has episodes to show. */
  function show(board, allSteps, allScores, places) {
    const rows = places.map((place) => board.rows[place]);
    const [a, b] = rows;
    byId("side-a").replaceChildren(...summary(board, a));
    byId("side-b").replaceChildren(...summary(board, b));
    byId("findings").hidden = a === b;
    hylo.episodes.clear();
    if (a === b) return null;

    const pair = stats.pair(board, a, b);
    const [names, shorts] = ["name", "short"].map((field) =>
      rows.map((row) => (a.name === b.name ? `${row[field]} (${row.slug})` : row[field])));
    const [steps, scores] = [allSteps, allScores].map((all) => places.map((place) => all[place]));
    const speed = pair.paired && !a.score?.only && steps.every(Boolean) ? stats.steps(a, b, ...steps) : null;
    const score = scores.every(Boolean) ? stats.scores(pair.paired, ...scores) : null;
    document.title = `${names.join(" against ")} · ${title}`;
    byId("verdict").parentElement.dataset.lead = pair.lead;
    byId("verdict").replaceChildren(...verdict.headline(pair, names, speed, score));
    byId("grounds").textContent = verdict.explanation(pair, names);
    byId("cautions").replaceChildren(...cautions(board, pair, rows));
    byId("difference-section").hidden = Boolean(pair.byScore);
    byId("difference").replaceChildren(...(pair.byScore ? [] : verdict.difference(pair, shorts)));
    byId("episodes-section").hidden = !pair.paired;
    byId("table-section").hidden = !pair.paired || Boolean(pair.byScore);
    byId("table").replaceChildren(...(byId("table-section").hidden ? [] : verdict.table(pair, shorts)));
    byId("steps-section").hidden = !speed;
    byId("steps").textContent = speed ? verdict.steps(speed, names) : "";
    byId("score-section").hidden = !score || Boolean(pair.byScore); // there the verdict says it
    byId("score").textContent = score ? verdict.score(score, names) : "";
    for (const label of document.querySelectorAll("[data-side]")) label.textContent = shorts[label.dataset.side];

    const files = rows.map((row) => make("a", { href: `${board.cards}${row.slug}.json`, download: "" }, `${row.slug}.json`));
    byId("own-cards").replaceChildren("Download ", files[0], " and ", files[1], ". The command tests the pair alone, with no correction.");
    hylo.setCode(document.querySelector(".copyable code"), `hylo bench compare ${a.slug}.json ${b.slug}.json`);

    byId("episodes").replaceChildren();
    if (!pair.paired) return null;
    const sides = rows.map((row, side) => ({ board, row, name: names[side], steps: steps[side], scores: scores[side] }));
    return hylo.episodes.draw(sides);
  }

  Promise.all(["outcomes.js", "steps.js", "scores.js"].map(hylo.load)).then(([board, steps, scores]) => {
    const ran = (row) => stats.tried(row?.outcomes ?? "").length > 0;
    const usable = board.rows.filter(ran);
    if (usable.length < 2) return complain("This board has no two cards with episodes to compare.");
    /** An episode that is on the screen stays there for the new pair. */
    function choose(a, b) {
      const playing = byId("player").querySelector(".scenes") && byId("episodes").querySelector("[aria-current]");
      view.set({ a, b, ...(playing && { episode: board.keys[playing.value] }) });
    }
    for (const menu of menus) {
      for (const row of usable) menu.add(new Option(row.name, row.slug));
      menu.onchange = () => choose(menus[0].value, menus[1].value);
    }
    byId("swap").onclick = () => choose(menus[1].value, menus[0].value);
    byId("pair").hidden = false;

    let [shown, openEpisode] = [null, null];
    view.watch(() => {
      const wanted = [view.get("a"), view.get("b")];
      const rows = wanted.map((slug) => usable.find((row) => row.slug === slug));
      const missing = wanted.filter((slug, side) => slug && !rows[side]);
      for (const side of [0, 1]) {
        rows[side] ??= usable.find((row) => row !== rows[1 - side]);
        menus[side].value = rows[side].slug;
      }
      complain(missing.length ? `This board has no card named ${missing.join(" or ")}, so another is shown instead.`
        : rows[0] === rows[1] ? "Choose two different policies." : "");
      const places = rows.map((row) => board.rows.indexOf(row));
      if (String(places) !== shown) [shown, openEpisode] = [String(places), show(board, steps, scores, places)];
      return openEpisode?.();
    });
  }, (error) => complain(error.message));
}
