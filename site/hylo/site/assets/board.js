// A board's controls. The address holds the view: sort, q, checked, open (methods) and rows (ticked cards).
"use strict";

{
  const { byId, folded, make, view } = hylo;
  const table = document.querySelector(".ranking");
  const heads = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const column = (name) => heads.findIndex((head) => head.dataset.sort === name);
  const cell = (row, name) => row.cells[column(name)];
  const text = (row, name) => cell(row, name).textContent.trim();
  const nameOf = (row) => cell(row, "policy").querySelector("a").textContent;
  const cardOf = (row) => row.querySelector(".card-name")?.textContent ?? nameOf(row);
  const listed = (name) => view.get(name).split(" ").filter(Boolean);
  const CHECKED = ["re-run", "replayed"];

  // A line is a card's row, or a method's row with those of its seeds. They move and hide together.
  const lines = [];
  for (const row of rows) {
    if (row.className === "seed") lines.at(-1).seeds.push(row);
    else lines.push({ row, seeds: [], place: lines.length, rank: text(row, "rank") });
  }
  const standingOf = (row) => cell(row, "trust").firstElementChild.textContent;
  const joined = (words) => words.replace(/(?<=\S)[-_–](?=\S)/g, ""); // so that xvla finds X-VLA, and pi-0.5 finds π0.5
  function wordsOf(row) {
    const parts = [...cell(row, "policy").children].map((part) => part.title || part.textContent);
    const words = folded([...parts, standingOf(row), row.dataset.method ?? ""].join(" "));
    return `${words} ${joined(words)}`;
  }
  const searchable = new Map(rows.map((row) => [row, wordsOf(row)]));

  // What a column sorts by, if not by the number that it shows. NaN is a blank, and always comes last.
  const KEYS = {
    rank: (line) => parseFloat(line.rank),
    policy: ({ row }) => nameOf(row),
    success: ({ row, place }) => (text(row, "success") === "–" ? NaN : parseFloat(text(row, "success")) - place / 1e9),
    trust: ({ row }) => [...CHECKED, "not yet checked", "self-reported", "failed its check"].indexOf(standingOf(row)),
    date: ({ row }) => Date.parse(text(row, "date")),
    range: ({ row }) => text(row, "range").split("–").map(parseFloat).reduce((low, high) => low + high / 1e7),
  };
  const DESCENDING_FIRST = ["success", "stressed", "score", "fresh", "date"];
  const collator = new Intl.Collator("en", { numeric: true });

  /** The column and the direction. A board comes in the order of its ranks. */
  function order() {
    const wanted = view.get("sort");
    const name = wanted.replace(/^-/, "");
    return column(name) < 0 ? [null, 1] : [name, wanted.startsWith("-") ? -1 : 1];
  }

  function sorted() {
    const [name, sign] = order();
    if (!name) return lines;
    const key = Object.hasOwn(KEYS, name) ? KEYS[name] : ({ row }) => parseFloat(text(row, name));
    const compare = ([a], [b]) =>
      Number.isNaN(a) - Number.isNaN(b) || sign * (name === "policy" ? collator.compare(a, b) : a - b) || 0;
    return lines.map((line) => [key(line), line]).sort(compare).map(([, line]) => line);
  }

  let [shown, arranged] = [lines, null];

  const isFiltered = () => lines.some((line) => line.cards.length < (line.seeds.length || 1));

  const onScreen = () => shown.flatMap((line) => [line.row, ...line.seeds]).filter((row) => !row.hidden);

  function drawRanking() {
    const [name, sign] = order();
    const words = joined(folded(view.get("q"))).split(/\s+/);
    const [checked, open] = [view.get("checked") === "1", listed("open")];
    if (byId("filter").value !== view.get("q")) byId("filter").value = view.get("q");
    byId("checked").checked = checked;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[column(name ?? "rank")].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

    const all = sorted();
    const matches = (...some) => words.every((word) => some.some((row) => searchable.get(row).includes(word)));
    for (const line of all) {
      const { row, seeds } = line;
      // Words that only some seeds have open their method's row, and leave out the other seeds.
      line.cards = seeds.length ? seeds.filter((seed) => matches(row, seed)) : [row].filter(() => matches(row));
      if (checked) line.cards = line.cards.filter((card) => CHECKED.includes(standingOf(card)));
      const opened = open.includes(row.dataset.method) || line.cards.length < seeds.length;
      // A mean that rests on an unchecked seed gives way to the seeds that are checked.
      row.hidden = !line.cards.length || (checked && !CHECKED.includes(standingOf(row)));
      for (const seed of seeds) seed.hidden = !(opened && line.cards.includes(seed));
      row.querySelector(".opener")?.setAttribute("aria-expanded", opened);
    }
    const [body, wanted] = [table.tBodies[0], all.flatMap((line) => [line.row, ...line.seeds])];
    if ([...body.rows].some((row, place) => row !== wanted[place])) for (const row of wanted) body.append(row);
    const now = String([name, sign, words, checked]);
    if (arranged !== null && arranged !== now) table.parentElement.scrollTop = 0;
    [shown, arranged] = [all.filter((line) => line.cards.length), now];
    const filtered = isFiltered();
    byId("shown").textContent = filtered ? `${shown.length || "None"} of ${lines.length} shown. Ranks are the whole board's.` : "";
    const n = onScreen().length;
    byId("downloads").firstElementChild.textContent = filtered ? `Download ${n === 1 ? "this row" : `these ${n} rows`}` : "Download";
    byId("downloads").hidden = !shown.length;
  }

  for (const head of heads.filter((head) => head.dataset.sort)) {
    const name = head.dataset.sort;
    const [first, second] = DESCENDING_FIRST.includes(name) ? [`-${name}`, name] : [name, `-${name}`];
    const button = make("button", { type: "button" }, head.textContent.trim());
    button.onclick = () => view.set({ sort: (view.get("sort") || "rank") === first ? second : first });
    head.replaceChildren(button);
  }
  for (const { row } of lines.filter((line) => line.seeds.length)) {
    const { method } = row.dataset;
    row.querySelector(".opener").onclick = () => {
      const open = listed("open");
      view.set({ open: (open.includes(method) ? open.filter((one) => one !== method) : [...open, method]).join(" ") }, "open");
    };
  }
  view.follow(byId("filter"), "q");
  byId("checked").onchange = ({ target }) => view.set({ checked: target.checked ? "1" : "" });

  byId("downloads").onclick = (event) => {
    if (!event.target.matches("a")) return;
    event.preventDefault();
    const what = [view.get("q") && `matching "${view.get("q")}"`, view.get("checked") === "1" && "machine-checked only"];
    const filter = isFiltered() ? what.filter(Boolean).join(", ") : "";
    hylo.downloads.save(event.target.download, onScreen().map(({ dataset }) => dataset.card ?? `method ${dataset.method}`), filter)
      .catch((error) => (byId("shown").textContent = error.message));
  };

  /** Ticks choose a pair, and the rows of the matrix. Returns the function that draws them. */
  function offerTicks(matrix) {
    const [most, topText, bar] = [Number(matrix.dataset.most), byId("chosen").textContent, byId("picked")];
    const boxes = new Map(rows.filter((row) => row.dataset.card).map((row) => {
      const box = make("input", { type: "checkbox", value: row.dataset.card, autocomplete: "off", "aria-label": `Choose ${cardOf(row)}` });
      row.cells[0].prepend(box);
      return [box.value, box];
    }));
    const ticked = () => [...new Set(listed("rows"))].filter((slug) => boxes.has(slug));
    table.onchange = ({ target }) => {
      const others = ticked().filter((slug) => slug !== target.value);
      view.set({ rows: (target.checked ? [...others, target.value] : others).join(" ") }, "tick");
    };
    byId("unpick").onclick = () => {
      boxes.get(ticked().at(-1)).focus({ preventScroll: true });
      view.set({ rows: "" });
    };
    hylo.grids.steer(matrix);

    const chosen = () => (ticked().length < 2 ? [] : ticked().slice(0, most));
    let drawn = "";

    async function drawGrids() {
      try {
        const board = await hylo.load("outcomes.js");
        const slugs = chosen(); // only now, since the reader may have ticked on
        const some = slugs.length ? board.rows.filter((row) => slugs.includes(row.slug)) : board.rows.slice(0, most);
        hylo.grids.drawMatrix(matrix, board, some);
        hylo.grids.drawHeat(byId("heat"), board, some);
        byId("chosen").textContent = slugs.length
          ? `${some.length} chosen cards of ${board.rows.length}. The verdicts are still the whole board's.`
          : topText;
        drawn = String(slugs);
      } catch (error) {
        byId("chosen").textContent = error.message;
      }
    }

    return () => {
      const slugs = ticked();
      for (const [slug, box] of boxes) box.checked = slugs.includes(slug);
      const advice = slugs.length === 1 ? "; tick another" : slugs.length > most ? `; the matrix takes the first ${most}` : "";
      bar.hidden = !slugs.length;
      bar.firstElementChild.textContent = `${slugs.length} chosen${advice}`;
      byId("compare").hidden = slugs.length !== 2;
      byId("compare").href = `pair.html?a=${slugs[0]}&b=${slugs[1]}`;
      byId("to-matrix").hidden = slugs.length < 2;
      // It floats over the page, but follows the last tick in the order of the Tab key.
      const box = [...boxes.values()].includes(document.activeElement) ? document.activeElement : boxes.get(slugs.at(-1));
      const before = box && !box.closest("tr").hidden ? box : byId("downloads");
      if (before.nextElementSibling !== bar) before.after(bar);
      if (String(chosen()) !== drawn) drawGrids();
    };
  }

  const drawTicks = byId("matrix") && offerTicks(byId("matrix"));
  view.watch(() => {
    drawRanking();
    drawTicks?.();
  });
}
