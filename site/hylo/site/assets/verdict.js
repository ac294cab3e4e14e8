// A pair's findings in words and figures.
"use strict";

hylo.verdict = (() => {
  const { make, stats } = hylo;
  const { alone, pText, points, twoSided } = stats;

  /** The counts behind a test, with those of whichever is ahead first. */
  function grounds(test) {
    const counts = test.totals ? test.totals.map((total) => total.join("/")) : [test.wins, test.losses];
    if (alone(test) < 0) counts.reverse();
    const scope = test.totals ? "solved, unpaired Fisher test" : "on the episodes that only one solved";
    return `${counts.join(" to ")} ${scope}, two-sided p = ${pText(twoSided(test))}`;
  }

  /** `speed` is the test of steps, if there is one. It can separate two that success does not. */
  function headline(pair, names, speed) {
    const [first, second] = (pair.lead < 0 ? [...names].reverse() : names).map((name) => make("bdi", {}, name));
    if (!pair.lead) {
      const faster = speed && alone(speed);
      const rest = faster ? ["; ", make("bdi", {}, names[faster > 0 ? 0 : 1]), " needs fewer steps"] : [];
      return [first, " and ", second, " are not separated on success", ...rest, "."];
    }
    if (Math.abs(pair.lead) === 2) return [first, " beats ", second, ", and the win is established."];
    return [first, " is ahead of ", second, " when tested alone."];
  }

  function explanation(pair, names) {
    const meaning = [
      "These episodes cannot tell the two apart; that does not make them equal.",
      pair.ranked
        ? "That does not survive the correction for all the pairs of this board."
        : "A privileged entry takes no part in the board's correction.",
      "That survives the correction for all the pairs of this board.",
    ][Math.abs(pair.lead)];
    const unscored = pair.unscored ? `, counting ${pair.unscored} unscored as unsolved` : "";
    const text = `${grounds(pair.counted)}${unscored}. ${meaning}`;
    if (!pair.sensitive) return text;
    const other = alone(pair.scored);
    const outcome = other ? `${names[other > 0 ? 0 : 1]} is ahead` : "they are not separated";
    return `${text} With unscored episodes left out, ${outcome} (${grounds(pair.scored)}).`;
  }

  function square({ both, wins, losses, neither }) {
    const head = (scope, text) => make("th", { scope }, text);
    const cell = (look, n) => make("td", { class: look }, String(n));
    return make("table", { class: "grid square" },
      make("thead", {}, make("tr", {}, make("td"), head("col", "B solved"), head("col", "B did not"))),
      make("tbody", {},
        make("tr", {}, head("row", "A solved"), cell("lead0", both), cell("lead2", wins)),
        make("tr", {}, head("row", "A did not"), cell("lead-2", losses), cell("lead0", neither))));
  }

  function table(pair) {
    const { both, wins, losses, neither } = pair.scored;
    const note = pair.unscored
      ? `Unscored episodes count as unsolved here. Without them: both ${both}, only A ${wins}, only B ${losses}, neither ${neither}.`
      : "Only the two coloured cells say which is better.";
    return [square(pair.counted), make("p", { class: "hint" }, note)];
  }

  function gap({ difference, interval }) {
    const place = (share) => 50 + 50 * share;
    const style = `--l:${place(interval[0])};--m:${place(difference)};--h:${place(interval[1])}`;
    const ends = ["−100: B is better", "0", "A is better: +100"].map((text) => make("span", {}, text));
    return make("div", { class: "gap" }, make("i", { class: "bar", style }), make("p", { class: "hint" }, ends));
  }

  /** The board's way of counting first. Where episodes are unscored, `compare` leads with the second. */
  function difference(pair) {
    const tests = pair.unscored ? [pair.counted, pair.scored] : [pair.counted];
    const line = (name, figure) =>
      make("tr", {}, make("th", { scope: "row" }, name), tests.map((test) => make("td", { class: "num" }, figure(test))));
    const heads = ["Unscored as unsolved", "Left out"].map((text) => make("th", { class: "num" }, text));
    return [
      gap(pair.counted),
      make("table", { class: "data", id: "figures" },
        pair.unscored ? make("thead", {}, make("tr", {}, make("td"), heads)) : [],
        make("tbody", {},
          line("A minus B, in points", (test) => (test.interval ? points(test.difference) : "–")),
          line("95% interval", (test) => test.interval?.map(points).join(" to ") ?? "–"),
          pair.paired ? line("Pairs", (test) => String(test.n)) : [],
          line("One-sided p for a lead of A", (test) => pText(test.ahead)),
          line("One-sided p for a lead of B", (test) => pText(test.behind)))),
      make("p", { class: "hint" }, "The smaller a p, the less that lead looks like luck."),
    ];
  }

  function steps(test, names) {
    if (!test.n) return "No episode was solved by both, so there are no steps to compare.";
    const faster = alone(test);
    const outcome = faster ? `So ${names[faster > 0 ? 0 : 1]} is faster` : "They are not separated on steps";
    return `Of the ${test.n} episodes that both solved, A needed fewer steps on ${test.faster} and B on ${test.slower}. `
      + `${outcome} (sign test, two-sided p = ${pText(twoSided(test))}).`;
  }

  return { difference, explanation, headline, steps, table };
})();
