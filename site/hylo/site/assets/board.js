// A board's controls: sorting, filtering, and choosing rows for a pair or for the matrix.
"use strict";

{
  const { byId, make, view } = hylo;
  const table = document.querySelector(".ranking");
  const heads = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const column = (name) => heads.findIndex((head) => head.dataset.sort === name);
  const text = (row, name) => row.cells[column(name)].textContent.trim();
  const nameOf = (row) => row.cells[column("policy")].firstChild.textContent;
  const folded = (words) => words.normalize("NFKC").toLowerCase();

  // What a column sorts by, if not by the number that it shows. NaN is a blank, and always comes last.
  const places = new Map(rows.map((row, place) => [row, place]));
  const KEYS = {
    policy: nameOf,
    success: (row) => (text(row, "success") === "–" ? NaN : -places.get(row)), // finer than the text
    trust: (row) => ["re-run", "replayed", "self-reported"].indexOf(text(row, "trust")),
    date: (row) => Date.parse(text(row, "date")),
    range: (row) => text(row, "range").split("–").map(parseFloat).reduce((low, high) => low + high / 1e7),
  };
  const DESCENDING_FIRST = ["success", "date"];
  const collator = new Intl.Collator("en", { numeric: true });

  function sort() {
    const wanted = view.get("sort");
    const name = wanted.replace(/^-/, "");
    const known = column(name) >= 0;
    const sign = wanted.startsWith("-") ? -1 : 1;
    const key = Object.hasOwn(KEYS, name) ? KEYS[name] : (row) => parseFloat(text(row, name));
    const order = ([a], [b]) =>
      Number.isNaN(a) - Number.isNaN(b) || sign * (name === "policy" ? collator.compare(a, b) : a - b) || 0;
    const sorted = known ? rows.map((row) => [key(row), row]).sort(order).map(([, row]) => row) : rows;
    const body = table.tBodies[0];
    if (sorted.some((row, place) => body.rows[place] !== row)) for (const row of sorted) body.append(row);
    for (const head of heads) head.removeAttribute("aria-sort");
    if (known) heads[column(name)].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  }

  for (const head of heads.filter((head) => head.dataset.sort)) {
    const name = head.dataset.sort;
    const [first, second] = DESCENDING_FIRST.includes(name) ? [`-${name}`, name] : [name, `-${name}`];
    const button = make("button", { type: "button" }, head.textContent.trim());
    button.onclick = () => {
      view.set({ sort: view.get("sort") === first ? second : first });
      sort();
    };
    head.replaceChildren(button);
  }

  const searched = rows.map((row) =>
    folded([...row.cells[column("policy")].children].map((part) => part.textContent).join(" ")));

  function filter() {
    const words = folded(byId("filter").value).split(/\s+/);
    const checked = byId("checked").checked;
    rows.forEach((row, place) => {
      const matches = words.every((word) => searched[place].includes(word));
      row.hidden = !matches || (checked && text(row, "trust") === "self-reported");
    });
    const shown = rows.filter((row) => !row.hidden).length;
    byId("shown").textContent = shown === rows.length ? "" : `${shown || "None"} of ${rows.length} shown. Ranks are the whole board's.`;
  }

  byId("filter").value = view.get("q");
  byId("checked").checked = view.get("checked") === "1";
  byId("filter").oninput = byId("checked").onchange = () => {
    filter();
    view.set({ q: byId("filter").value, checked: byId("checked").checked ? "1" : "" });
  };
  sort();
  filter();

  const matrix = byId("matrix");
  if (matrix) {
    const most = Number(matrix.dataset.most);
    const topText = byId("chosen").textContent;
    const boxes = rows.map((row) => {
      const box = make("input", { type: "checkbox", value: row.dataset.card, "aria-label": `Choose ${nameOf(row)}` });
      row.cells[0].prepend(box);
      return box;
    });
    const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);

    const offer = () => {
      const slugs = ticked();
      const advice = slugs.length === 1 ? "; tick another" : slugs.length > most ? `; the matrix takes ${most}` : "";
      byId("picked").hidden = !slugs.length;
      byId("picked").firstElementChild.textContent = `${slugs.length} chosen${advice}`;
      byId("compare").hidden = slugs.length !== 2;
      byId("compare").href = `pair.html?a=${slugs[0]}&b=${slugs[1]}`;
      byId("to-matrix").hidden = slugs.length < 2 || slugs.length > most;
    };

    const show = async (slugs) => {
      try {
        const board = await hylo.load("outcomes.js");
        const chosen = board.rows.filter((row) => slugs.includes(row.slug));
        const shown = (chosen.length ? chosen : board.rows).slice(0, most);
        hylo.grids.drawMatrix(matrix, board, shown);
        hylo.grids.drawHeat(byId("heat"), board, shown);
        byId("chosen").textContent = chosen.length
          ? `${shown.length} chosen rows of ${board.rows.length}. The verdicts are still the whole board's.`
          : topText;
        byId("to-top").hidden = !chosen.length;
        view.set({ rows: chosen.length ? shown.map((row) => row.slug).join(" ") : "" });
      } catch (error) {
        byId("chosen").textContent = error.message;
      }
    };

    hylo.grids.steer(matrix);
    table.onchange = offer;
    byId("unpick").onclick = () => {
      for (const box of boxes) box.checked = false;
      offer();
    };
    byId("to-matrix").onclick = async () => {
      await show(ticked());
      byId("pairs").scrollIntoView();
      matrix.parentElement.focus({ preventScroll: true });
    };
    byId("to-top").onclick = () => {
      matrix.parentElement.focus({ preventScroll: true });
      show([]);
    };
    if (view.get("rows")) {
      const slugs = view.get("rows").split(" ");
      for (const box of boxes) box.checked = slugs.includes(box.value);
      offer();
      show(slugs);
    }
  }
}
