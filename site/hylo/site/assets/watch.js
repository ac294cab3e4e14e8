// A board's page plays one episode of its leader and a rival, once the reader has scrolled to it.
"use strict";

{
  const { byId, episodes, make, player } = hylo;

  async function play() {
    const board = await hylo.load("outcomes.js");
    const rows = byId("watch").dataset.cards.split(" ").map((slug) => board.rows.find((row) => row.slug === slug));
    const k = episodes.telling(board, rows);
    const sides = rows.map((row) => ({ row, name: row.name, outcome: episodes.outcome(row, k) }));
    byId("episode-text").replaceChildren(make("b", {}, make("bdi", {}, board.keys[k])));
    await player.show(byId("player"), board, k, sides);
  }

  const sight = new IntersectionObserver((seen) => {
    if (!seen.some((one) => one.isIntersecting)) return;
    sight.disconnect();
    play().catch((error) => (byId("player").textContent = error.message));
  });
  sight.observe(byId("episode"));
}
