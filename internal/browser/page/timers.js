// Runs in the page's own world, before its scripts. It tells watch.js whether a short timer that the current
// action set has yet to fire. A timer that keeps setting itself again is a poll, and is not waited for.
(() => {
  const maxWait = 1000, maxRounds = 10;
  const source = Function.prototype.toString;
  /** @type {Map<number, string>} each timer that has not fired, with its delay and code */
  const pending = new Map();
  /** @type {Set<string>} */
  const polls = new Set();
  /** @type {Set<string>} the timers that were running when the action began */
  let earlier = new Set();
  /** @type {Map<string, number>} how often each has fired since then */
  let rounds = new Map();

  window.setTimeout = new Proxy(window.setTimeout, {
    apply(original, self, [callback, delay, ...rest]) {
      const wait = Number(delay) || 0;
      if (typeof callback !== 'function' || wait > maxWait) return original(callback, delay, ...rest);
      const key = wait + source.call(callback), fired = rounds.get(key) ?? 0;
      if (wait > 0 && (fired >= maxRounds || (fired + 1) * wait > maxWait) && fired > 1) polls.add(key);
      const id = original(function (...args) {
        pending.delete(id);
        rounds.set(key, (rounds.get(key) ?? 0) + 1);
        return callback.apply(this, args);
      }, delay, ...rest);
      if (fired < maxRounds && (fired + 1) * wait <= maxWait && !polls.has(key)) pending.set(id, key);
      return id;
    },
  });
  for (const name of ['clearTimeout', 'clearInterval']) {
    window[name] = new Proxy(window[name], {
      apply(original, self, [id]) {
        pending.delete(id);
        return original(id);
      },
    });
  }
  document.addEventListener('proctor-action', () => {
    earlier = new Set(pending.values());
    rounds = new Map();
  });
  document.addEventListener('proctor-timers', event => {
    if ([...pending.values()].some(key => !earlier.has(key))) event.preventDefault();
  });
})();
