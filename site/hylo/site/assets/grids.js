// The matrix and the heat map for rows that the reader chose. board-matrix.html draws the top rows alike.
"use strict";

hylo.grids = (() => {
  const { make, stats } = hylo;
  const SIGNS = { 2: "▲", 1: "△", 0: "", "-1": "▽", "-2": "▼" };
  const WORDS = {
    2: "established win",
    1: "ahead when tested alone",
    0: "not separated",
    "-1": "behind when tested alone",
    "-2": "established loss",
  };

  const rank = (row) => make("span", {}, String(row.rank ?? "–"));

  const rowHead = (board, row) =>
    make("th", { scope: "row" }, rank(row), make("a", { href: `${board.cards}${row.slug}.html` }, row.name));

  function cell(board, a, b) {
    if (a === b) return make("td");
    const { lead, p, paired, counted, sensitive } = stats.pair(board, a, b);
    const counts = make("b", {}, SIGNS[lead] + (paired ? `${counted.wins}–${counted.losses}` : "unpaired"));
    const link = { href: `pair.html?a=${a.slug}&b=${b.slug}`, title: WORDS[lead] };
    return make("td", { class: `lead${lead}` }, make("a", link, counts, ` p ${stats.pText(p)}${sensitive ? "†" : ""}`));
  }

  function drawMatrix(table, board, rows) {
    const heads = rows.map((row) =>
      make("th", { scope: "col", title: row.name }, rank(row), make("bdi", {}, row.name)));
    table.tHead.replaceChildren(make("tr", {}, make("td"), heads));
    table.tBodies[0].replaceChildren(
      ...rows.map((a) => make("tr", {}, rowHead(board, a), rows.map((b) => cell(board, a, b)))));
  }

  function drawHeat(table, board, rows) {
    table.tBodies[0].replaceChildren(...rows.map((row) => {
      let start = 0;
      const cells = board.tasks.map(([, total]) => {
        const solved = stats.count(row.outcomes.slice(start, (start += total)), "1");
        return make("td", { class: `heat${Math.floor((5 * solved) / total)}` }, `${solved}/${total}`);
      });
      return make("tr", {}, rowHead(board, row), cells);
    }));
  }

  return { drawHeat, drawMatrix };
})();
