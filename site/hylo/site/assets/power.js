// How large a difference a pair's episodes could have shown, as hylo.stats.power computes it.
// Browser tests hold the two equal.
"use strict";

hylo.power = (() => {
  const { ALPHA, fisher, fixed, mcnemar, tail } = hylo.stats;
  const [POWER, STEPS, MAX_EXACT] = [0.8, 1000, 1000];

  /** The first of 1 to `most` from which `holds` is true, or else `most` + 1. */
  function first(holds, most) {
    let [low, high] = [0, most + 1];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      [low, high] = holds(middle) ? [low, middle] : [middle, high];
    }
    return high;
  }

  function remembered(compute) {
    const known = new Map();
    return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
  }

  const modeOf = (n, p) => Math.min(n, Math.floor((n + 1) * p));
  const ratioOf = (n, p) => (k) => ((n - k) * p) / ((k + 1) * (1 - p));
  const atLeast = (from, n, p) => tail(from, 0, n, modeOf(n, p), ratioOf(n, p));

  /** The mean of `value` over a binomial's counts. */
  function expected(n, p, value) {
    const [mode, ratio] = [modeOf(n, p), ratioOf(n, p)];
    const terms = [[mode, 1]];
    for (let k = mode, term = 1; k < n && term > 1e-12; k++) terms.push([k + 1, (term *= ratio(k))]);
    for (let k = mode, term = 1; k > 0 && term > 1e-12; k--) terms.push([k - 1, (term /= ratio(k - 1))]);
    return terms.reduce((sum, [k, term]) => sum + term * value(k), 0) / terms.reduce((sum, [, term]) => sum + term, 0);
  }

  function smallest(power) {
    const step = first((step) => power(step / STEPS) >= POWER, STEPS);
    return step > STEPS ? null : step / STEPS;
  }

  const winsNeeded = remembered((n) => first((wins) => mcnemar(wins, n - wins) <= ALPHA / 2, n));

  const paired = (n, differing) => smallest((gain) => {
    const disagree = Math.max(differing / n, gain);
    return expected(n, disagree, (k) => atLeast(winsNeeded(k), k, Math.min((1 + gain / disagree) / 2, 1)));
  });

  function unpaired([[solved, tried], [otherSolved, otherTried]]) {
    if (!tried || !otherTried) return null;
    const pooled = (solved + otherSolved) / (tried + otherTried);
    const sizes = [Math.min(tried, MAX_EXACT), Math.min(otherTried, MAX_EXACT)];
    const powers = [sizes, sizes.toReversed()].map(([n, otherN]) => {
      const needed = remembered((other) => first((ours) => fisher(ours, n, other, otherN) <= ALPHA / 2, n));
      return (high, low) => expected(otherN, low, (other) => atLeast(needed(other), n, high));
    });
    const found = smallest((gain) => {
      const low = Math.min(Math.max(pooled - gain / 2, 0), 1 - gain);
      return Math.min(...powers.map((power) => power(Math.min(low + gain, 1), low)));
    });
    const shrink = Math.sqrt((1 / tried + 1 / otherTried) / (1 / sizes[0] + 1 / sizes[1]));
    return found && Math.ceil(Number((found * shrink * STEPS).toFixed(6))) / STEPS;
  }

  /** What goes with "not separated", without a full stop. */
  function tooFew(test) {
    const sizes = test.totals ? new Set(test.totals.map(([, n]) => n)) : [test.n];
    const counted = [...sizes].map((n) => n.toLocaleString("en")).join(" and ");
    const subject = counted === "1" ? "1 episode is" : `${counted} episodes are`;
    const difference = test.totals ? unpaired(test.totals) : paired(test.n, test.wins + test.losses);
    if (difference === null) return `${subject} too few to show any difference`;
    return `${subject} too few to reliably show a difference of less than ${fixed(100 * difference)} points`;
  }

  return { tooFew };
})();
