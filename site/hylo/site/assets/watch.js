// A board's page plays one episode, once the reader has scrolled to it: a card clean and disturbed, or beside a rival.
// The address names them as ?watch=CARD&axis=AXIS. With axis=limit:AXIS, it plays the card on either side of its breaking point.
"use strict";

{
  const { byId, episodes, make, player, view } = hylo;
  const { cards, usual, usualAxis } = byId("watch").dataset;
  const [cardMenu, axisMenu] = [byId("watch-card"), byId("watch-axis")];
  let shown;

  async function edgeOf(base, row, axis) {
    const edge = base.edges.find((one) => one.card === row.slug && one.axis === axis);
    if (!edge) throw new Error(`${row.name} has no breaking point on ${axis} that can be watched.`);
    const sides = await Promise.all(edge.sides.map(async ([slug, card], place) => {
      const board = await hylo.load(`../${slug}/outcomes.js`);
      const names = base.keys.map((_, k) => `${["holds", "broken"][place]}: ${board.disturbed?.[k] ?? "clean"}`);
      return { board, row: board.rows.find((one) => one.slug === card), names };
    }));
    return [sides, `${sides[1].board.cards}${sides[1].row.slug}.html`, base.keys.indexOf(edge.key)];
  }

  /** The sides to play, the page that has all their episodes, and perhaps the one to play. */
  async function sidesOf(base, row, axis) {
    if (!axis) {
      const rival = base.rows.find((one) => one.slug === cards.split(" ").find((slug) => slug !== row.slug));
      const sides = [row, rival].filter(Boolean).map((one) => ({ board: base, row: one, name: one.name }));
      return [sides, rival ? `pair.html?a=${row.slug}&b=${rival.slug}` : `${base.cards}${row.slug}.html`];
    }
    if (axis.startsWith("limit:")) return edgeOf(base, row, axis.slice("limit:".length));
    if (axisMenu?.value !== axis) throw new Error(`This board has no variant named ${axis}.`);
    const board = await hylo.load(axisMenu.selectedOptions[0].dataset.outcomes);
    const own = board.rows.find((one) => one.clean === row.slug);
    if (!own) throw new Error(`${row.name} has no card under ${axis}.`);
    return [episodes.disturbed(base, board, own), `${board.cards}${own.slug}.html`];
  }

  async function play(slug, axis, mine) {
    const base = await hylo.load("outcomes.js");
    if (!cardMenu.length) for (const row of base.rows) if (row.motion) cardMenu.add(new Option(row.name, row.slug));
    cardMenu.value = slug;
    if (axisMenu) axisMenu.value = axis;
    const row = base.rows.find((one) => one.slug === slug);
    if (!row) throw new Error(`This board has no card named ${slug}.`);
    const [sides, address, k = episodes.telling(sides)] = await sidesOf(base, row, axis);
    if (shown !== mine) return;
    const href = view.with({ episode: base.keys[k] }, new URL(address, location.href));
    byId("episode-text").replaceChildren(
      ...episodes.titleOf(sides, k), " · ", make("a", { href }, "choose another episode →"));
    await player.show(byId("player"), k, episodes.played(sides, k), Boolean(view.get("watch")));
  }

  function draw() {
    const wanted = view.get("watch") ? [view.get("watch"), view.get("axis")] : [usual, usualAxis];
    if (shown === String(wanted)) return;
    episodes.clear();
    play(...wanted, (shown = String(wanted))).catch((error) =>
      byId("episode-text").replaceChildren(make("p", { class: "notice" }, error.message)));
  }

  for (const menu of [cardMenu, axisMenu]) {
    menu?.addEventListener("change", () => view.set({ watch: cardMenu.value || usual, axis: axisMenu?.value }));
  }
  // A link within the page need not load it again.
  addEventListener("click", (event) => {
    const link = event.target.closest("a");
    const asked = link?.pathname === location.pathname && new URLSearchParams(link.search);
    if (!asked || !asked.has("watch") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    view.set({ watch: asked.get("watch"), axis: asked.get("axis") });
    cardMenu.focus({ preventScroll: true });
    byId("watch").scrollIntoView();
  });
  const sight = new IntersectionObserver((seen) => {
    if (!seen.some((one) => one.isIntersecting)) return;
    sight.disconnect();
    view.watch(draw);
  });
  sight.observe(byId("watch"));
}
