// A card's episodes. The page holds its own details, and the board's file the rest.
"use strict";

{
  const { byId, view } = hylo;
  const { card, outcomes, details } = byId("episodes").dataset;

  hylo.load(outcomes).then((board) => {
    const row = board.rows.find((one) => one.slug === card);
    const side = { row, name: row.name, ...JSON.parse(details) };
    for (const part of ["status", "interventions"]) {
      const given = new Map(Object.entries(side[part] ?? {}));
      side[part] = board.keys.map((key) => given.get(key));
    }
    view.watch(hylo.episodes.draw(board, [side]));
  }, (error) => (byId("episode-text").textContent = error.message));
}
