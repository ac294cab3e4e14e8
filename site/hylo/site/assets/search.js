// Search in the manual, with lunr. The address holds the words as ?q=, so Back returns to the results.
"use strict";

{
  const { byId, folded, load, make, view } = hylo;
  const MOST = 12;
  const FIELDS = { about: 3, page: 2, heading: 3, text: 1 }; // each with its weight
  const WORD = /[\p{L}\p{N}]+(?:\.\d+)*/gu; // π0.5 is one word, and --training-seed two
  const [box, status, found] = [byId("search"), byId("found-count"), byId("found")];
  const stems = new Map();
  let index;

  const stem = (word) => stems.get(word) ?? stems.set(word, String(lunr.stemmer(new lunr.Token(word)))).get(word);

  /** A text's telling words. Two with a hyphen also count as one, so that plugin finds plug-in. */
  function words(text = "") {
    const plain = folded(text);
    const joined = (plain.match(/\p{L}+-\p{L}+/gu) ?? []).map((pair) => pair.replace("-", ""));
    return [...(plain.match(WORD) ?? []), ...joined].filter((word) => lunr.stopWordFilter(word));
  }

  function indexOf(sections) {
    return lunr(function () {
      this.pipeline.reset(); // it would stem each word anew
      this.b(0.4); // a long section is seldom a worse answer
      for (const [name, boost] of Object.entries(FIELDS)) this.field(name, { boost, extractor: (section) => words(section[name]).map(stem) });
      // The generated reference has a heading for nearly every word, and would crowd out the guides.
      sections.forEach((section, id) => this.add({ ...section, id }, { boost: section.address.startsWith("api-reference") ? 0.4 : 1 }));
    });
  }

  /** A word that the manual lacks is taken as unfinished, or else as mistyped. */
  function matches(word) {
    const ask = (term, options) => index.query((query) => query.term(term, { usePipeline: false, ...options }));
    let results = ask(stem(word));
    if (!results.length) results = ask(word, { wildcard: lunr.Query.wildcard.TRAILING });
    return results.length || word.length < 5 ? results : ask(stem(word), { editDistance: 1 });
  }

  /** A name and its number, as in pi 0.5, are one word if the manual has that. */
  function asked(query) {
    const whole = (text, name, number) => (index.invertedIndex[stem(name + number)] ? name + number : text);
    return words(folded(query).replace(/(\p{L}+)[-_ ](\d+(?:\.\d+)*)/gu, whole));
  }

  /** Any of a question's words may match. A section gains by having more of them, and by a page that is about them. */
  function search(query, sections) {
    const hits = new Map();
    for (const { ref, score, matchData } of [...new Set(asked(query))].slice(0, 30).flatMap(matches)) {
      const { address } = sections[ref];
      const { sum = 0, count = 0, matched = [] } = hits.get(address) ?? {};
      hits.set(address, { ...sections[ref], sum: sum + score, count: count + 1, matched: [...matched, ...Object.keys(matchData.metadata)] });
    }
    const worth = (hit) => (hit ? hit.sum * Math.sqrt(hit.count) : 0);
    const relevance = (hit) => worth(hit) + 0.7 * worth(hits.get(hit.address.split("#")[0]));
    return [...hits.values()].sort((a, b) => relevance(b) - relevance(a));
  }

  function excerpt(text, matched) {
    const match = [...text.matchAll(WORD)].find(([word]) => matched.includes(stem(folded(word))));
    const [place, end] = match ? [match.index, match.index + match[0].length] : [0, 0];
    const start = text.lastIndexOf(" ", place - 50) + 1;
    return [start ? "…" : "", text.slice(start, place), make("mark", {}, text.slice(place, end)), text.slice(end, end + 110), "…"];
  }

  async function draw() {
    const query = view.get("q");
    if (box.value !== query) box.value = query;
    if (!query.trim()) return [status, found].forEach((part) => part.replaceChildren());
    if (!index) status.textContent = "Searching…";
    const [sections] = await Promise.all([load("search.js"), load("lunr.js")]);
    if (query !== view.get("q")) return; // the reader has typed on
    index ??= indexOf(sections);
    const hits = search(query, sections);
    status.textContent = hits.length > MOST ? `The best ${MOST} of ${hits.length} sections` : `${hits.length || "No"} section${hits.length === 1 ? "" : "s"} found`;
    found.replaceChildren(...hits.slice(0, MOST).map(({ address, page, heading, text, matched }) =>
      make("li", {}, make("a", { href: address }, heading ? `${page}: ${heading}` : page), make("p", {}, excerpt(text, matched)))));
  }

  const redraw = () => draw().catch((error) => (status.textContent = error.message));
  view.follow(box, "q");
  box.addEventListener("keydown", ({ key }) => key === "Enter" && redraw().then(() => found.querySelector("a")?.click()));
  view.watch(redraw);
}
