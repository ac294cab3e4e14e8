// Search in the manual. The address holds the words as ?q=, so Back returns to the results.
"use strict";

{
  const { byId, folded, make, view } = hylo;
  const MOST = 12;
  const [box, found] = [byId("search"), byId("found")];

  /** Each word must be there. One in a heading counts for more, and so do all of them in a row. */
  function relevance({ heading, text }, words) {
    const [head, body] = [folded(heading), folded(text)];
    const counts = words.map((word) => 10 * head.includes(word) + Math.min(body.split(word).length - 1, 5));
    return counts.includes(0) ? 0 : counts.reduce((sum, count) => sum + count) + 5 * body.includes(words.join(" "));
  }

  function excerpt(text, words) {
    const [place, word] = words.map((one) => [text.toLowerCase().indexOf(one), one]).find(([at]) => at >= 0) ?? [0, ""];
    const [start, end] = [text.lastIndexOf(" ", place - 50) + 1, place + word.length];
    return [start ? "…" : "", text.slice(start, place), make("mark", {}, text.slice(place, end)), text.slice(end, end + 110), "…"];
  }

  async function draw() {
    const query = view.get("q");
    if (box.value !== query) box.value = query;
    const words = folded(query).split(/\s+/).filter(Boolean);
    const sections = words.length ? await hylo.load("search.js") : [];
    if (query !== view.get("q")) return; // the reader has typed on
    const hits = sections.map((section) => [relevance(section, words), section]).filter(([score]) => score).sort(([a], [b]) => b - a);
    const count = hits.length > MOST ? `The best ${MOST} of ${hits.length} sections` : `${hits.length || "No"} section${hits.length === 1 ? "" : "s"} found`;
    byId("found-count").textContent = words.length ? count : "";
    found.replaceChildren(...hits.slice(0, MOST).map(([, { address, heading, text }]) =>
      make("li", {}, make("a", { href: address }, heading), make("p", {}, excerpt(text, words)))));
  }

  box.oninput = () => view.set({ q: box.value }, Boolean(view.get("q")));
  box.addEventListener("keydown", ({ key }) => key === "Enter" && found.querySelector("a")?.click());
  view.watch(() => draw().catch((error) => (byId("found-count").textContent = error.message)));
}
