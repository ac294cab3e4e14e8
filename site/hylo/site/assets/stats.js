// The statistics of hylo.stats, for the pairs that are too many to compute when the site is built.
// Browser tests hold them equal to Python's.
"use strict";

hylo.stats = (() => {
  const ALPHA = 0.05;
  const Z = 1.96;

  /** A tail of a distribution on low..high, from the ratio of each term to the one before.
      Summed outwards from the mode, it needs no factorial and keeps its relative precision. */
  function tail(from, low, high, mode, ratio) {
    let total = 1;
    let above = mode >= from ? 1 : 0;
    for (let k = mode, term = 1; k < high && term > 0; k++) {
      term *= ratio(k);
      total += term;
      if (k + 1 >= from) above += term;
    }
    for (let k = mode, term = 1; k > low && term > 0; k--) {
      term /= ratio(k - 1);
      total += term;
      if (k - 1 >= from) above += term;
    }
    return Number((above / total).toPrecision(12)); // so that exactly 0.05 is not a hair above it
  }

  function mcnemar(wins, losses) {
    const n = wins + losses;
    return tail(wins, 0, n, Math.floor(n / 2), (k) => (n - k) / (k + 1));
  }

  function fisher(solved, n, otherSolved, otherN) {
    const all = solved + otherSolved;
    const mode = Math.floor(((n + 1) * (all + 1)) / (n + otherN + 2));
    const ratio = (k) => ((all - k) * (n - k)) / ((k + 1) * (otherN - all + k + 1));
    return tail(solved, Math.max(0, all - otherN), Math.min(all, n), mode, ratio);
  }

  function wilson(solved, n) {
    const rate = solved / n;
    const pull = (Z * Z) / n;
    const centre = (rate + pull / 2) / (1 + pull);
    const half = (Z * Math.sqrt((rate * (1 - rate)) / n + pull / (4 * n))) / (1 + pull);
    return [Math.max(0, centre - half), Math.min(1, centre + half)];
  }

  const rounded = (interval) => interval.map((end) => Number(end.toFixed(4)) + 0);

  /** Newcombe's method 10. `phi` is 0 for independent samples. */
  function differenceInterval(solved, n, otherSolved, otherN, phi) {
    const reach = (a, b) => Math.sqrt(Math.max(a * a - 2 * phi * a * b + b * b, 0));
    const [rate, other] = [solved / n, otherSolved / otherN];
    const [[low, high], [otherLow, otherHigh]] = [wilson(solved, n), wilson(otherSolved, otherN)];
    return rounded([
      rate - other - reach(rate - low, otherHigh - other),
      rate - other + reach(high - rate, other - otherLow),
    ]);
  }

  const count = (outcomes, mark) => outcomes.split(mark).length - 1;

  function paired(a, b) {
    const table = { 11: 0, 10: 0, "01": 0, "00": 0 };
    for (let k = 0; k < a.length; k++) if (a[k] !== "-" && b[k] !== "-") table[a[k] + b[k]]++;
    const { 11: both, 10: wins, "01": losses, "00": neither } = table;
    const n = both + wins + losses + neither;
    const margins = (both + wins) * (losses + neither) * (both + losses) * (wins + neither);
    let agreement = both * neither - wins * losses;
    if (agreement > 0) agreement = Math.max(agreement - n / 2, 0);
    const phi = margins ? agreement / Math.sqrt(margins) : 0;
    return {
      both, wins, losses, neither, n,
      ahead: mcnemar(wins, losses),
      behind: mcnemar(losses, wins),
      difference: n ? (wins - losses) / n : null,
      interval: n ? differenceInterval(both + wins, n, both + losses, n, phi) : null,
    };
  }

  function unpaired(a, b) {
    const [ours, theirs] = [a, b].map((marks) => [count(marks, "1"), marks.length - count(marks, "-")]);
    const scored = ours[1] > 0 && theirs[1] > 0;
    return {
      totals: [ours, theirs],
      ahead: fisher(...ours, ...theirs),
      behind: fisher(...theirs, ...ours),
      difference: scored ? ours[0] / ours[1] - theirs[0] / theirs[1] : null,
      interval: scored ? differenceInterval(...ours, ...theirs, 0) : null,
    };
  }

  const twoSided = (test) => Math.min(1, 2 * Math.min(test.ahead, test.behind));

  /** 1 if the first leads at this one-sided level, -1 if the second does, else 0. */
  const leaderAt = (level, test) => (test.ahead <= level ? 1 : test.behind <= level ? -1 : 0);

  /** Who is ahead when tested alone, by the two-sided p. */
  const alone = (test) => leaderAt(ALPHA / 2, test);

  /** The episodes that a row ran. On a board of unpaired trials, "." marks those that only others ran. */
  const tried = (outcomes) => outcomes.replaceAll(".", "");

  /** Whether a `lead` of 1, 0 or -1 with this two-sided p is established, which doubles it. */
  function standing(board, a, b, lead, p) {
    const ranked = a.rank !== null && b.rank !== null;
    const drifted = Boolean(a.starts && b.starts && a.starts !== b.starts);
    return { ranked, drifted, p, lead: lead * (ranked && !drifted && p / 2 < board.cutoff ? 2 : 1) };
  }

  /** On a board that ranks by score. `score` is null if a row lacks some, and there is then no test. */
  function scorePair(board, a, b) {
    const score = a.score.episodes && b.score.episodes && scores(true, a.score.episodes, b.score.episodes);
    const p = score?.p ?? 1;
    return { byScore: true, paired: true, score, ...standing(board, a, b, p <= ALPHA ? Math.sign(score.difference) : 0, p) };
  }

  /** Two rows of a board. `counted` takes unscored episodes as unsolved, and `scored` leaves them out.
      `lead` and `p` are those of the matrix's cell. */
  function pair(board, a, b) {
    if (a.score) return scorePair(board, a, b);
    const isPaired = a.paired && b.paired;
    const test = isPaired ? paired : unpaired;
    const [ours, theirs] = [a, b].map((row) => tried(row.outcomes));
    const counted = test(ours.replaceAll("-", "0"), theirs.replaceAll("-", "0"));
    const scored = test(ours, theirs);
    const p = twoSided(counted);
    return {
      paired: isPaired, counted, scored, ...standing(board, a, b, alone(counted), p),
      unscored: isPaired ? counted.n - scored.n : count(a.outcomes + b.outcomes, "-"),
      sensitive: [ALPHA, ALPHA / 2].some((level) => leaderAt(level, counted) !== leaderAt(level, scored)),
    };
  }

  /** The sign test of steps, on the episodes that both solved. */
  function steps(a, b, ours, theirs) {
    const gaps = ours.flatMap((taken, k) =>
      a.outcomes[k] + b.outcomes[k] === "11" && taken !== null && theirs[k] !== null ? [taken - theirs[k]] : []);
    const faster = gaps.filter((gap) => gap < 0).length;
    const slower = gaps.filter((gap) => gap > 0).length;
    return { n: gaps.length, faster, slower, ahead: mcnemar(faster, slower), behind: mcnemar(slower, faster) };
  }

  /** The two-sided p of Student's t. With t = √ν tan θ, the density is cos θ to the power ν − 1. */
  function student(t, freedom) {
    const end = Math.min(Math.PI / 2, 12 / Math.sqrt(freedom));
    const area = (from, width = (end - from) / 2000) => {
      let sum = 0;
      for (let k = 0.5; k < 2000; k++) sum += Math.cos(from + k * width) ** (freedom - 1);
      return sum * width;
    };
    return area(Math.min(Math.atan(Math.abs(t) / Math.sqrt(freedom)), end)) / area(0);
  }

  function reach(freedom) {
    let [low, high] = [1.9, 13];
    while (high - low > 1e-8) {
      const middle = (low + high) / 2;
      [low, high] = student(middle, freedom) > ALPHA ? [middle, high] : [low, middle];
    }
    return low;
  }

  /** The interval takes long to find, and the matrix needs none. */
  function tTest(n, difference, error, freedom) {
    return {
      n, difference, p: student(difference / error, freedom),
      get interval() {
        const half = reach(freedom) * error;
        return [difference - half, difference + half];
      },
    };
  }

  /** The mean, and its variance. */
  function meanOf(values) {
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
    return [mean, squares / (values.length - 1) / values.length];
  }

  /** The paired t test of two rows' scores, or Welch's. What too few scores cannot tell is left out. */
  function scores(isPaired, ours, theirs) {
    if (isPaired) {
      const gaps = ours.flatMap((score, k) => (score === null || theirs[k] === null ? [] : [score - theirs[k]]));
      const [n, [difference, variance]] = [gaps.length, meanOf(gaps)];
      if (n < 2) return n ? { n, difference, p: 1 } : { n };
      if (Math.sqrt(variance) > 1e-12 * Math.abs(difference)) return tTest(n, difference, Math.sqrt(variance), n - 1);
      return { n, difference, p: difference ? 2 * mcnemar(n, 0) : 1 };
    }
    const sides = [ours, theirs].map((all) => all.filter((score) => score !== null));
    const [[mean, variance], [otherMean, otherVariance]] = sides.map(meanOf);
    const [difference, total] = [mean - otherMean, variance + otherVariance];
    if (!total || sides.every((side) => new Set(side).size === 1)) return { n: 0, difference };
    const freedom = total ** 2 / (variance ** 2 / (sides[0].length - 1) + otherVariance ** 2 / (sides[1].length - 1));
    return tTest(0, difference, Math.sqrt(total), freedom);
  }

  /** Python's formats round an exact half to even, and Number's do not. `digits` has the exact decimals. */
  function halfToEven(digits, kept) {
    const exact = new RegExp(`^(-?\\d+\\.\\d{${kept - 1}}[02468])50*(e.*)?$`).exec(digits);
    return exact && Number(exact[1] + (exact[2] ?? ""));
  }

  const fixed = (value) => (halfToEven(value.toFixed(60), 1) ?? value).toFixed(1);

  function pText(p) {
    if (p < 0.001) return "< 0.001";
    const shown = (n) => halfToEven(p.toExponential(60), n - 1) ?? Number(p.toPrecision(n));
    let digits = 2;
    while (digits < 8 && shown(digits) <= ALPHA !== p <= ALPHA) digits++;
    return String(shown(digits));
  }

  const pIs = (p) => `p ${p < 0.001 ? "" : "= "}${pText(p)}`;
  const percent = (rate) => `${fixed(100 * (rate > 0 && rate < 1 ? Math.min(Math.max(rate, 0.001), 0.999) : rate))}%`;
  const points = (share) => (share > 0 ? "+" : share < 0 ? "−" : "") + fixed(Math.abs(100 * share));

  function scoreSize(size) {
    if ((size && size < 0.001) || size >= 1e9) return size.toExponential(2).replace(/(?<=e[+-])\d$/, "0$&");
    return size < 100 ? size.toFixed(3) : fixed(size);
  }

  const scoreChange = (gap) => (gap > 0 ? "+" : gap < 0 ? "−" : "") + scoreSize(Math.abs(gap));
  const successInterval = (solved, n) => rounded(wilson(solved, n));

  return {
    ALPHA, alone, count, fisher, fixed, mcnemar, pair, percent, pIs, points, pText, scoreChange, scores, steps, successInterval,
    tail, tried, twoSided,
  };
})();
