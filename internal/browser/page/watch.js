// Watches a document during an action: whether it is still busy, and what changed in it.

/**
 * @typedef {{kind: string, item: Item, list?: Item, element?: Element}} Change
 * @typedef {Map<string, {item: Item, list?: Item, element: Element}>} Sample
 */

const sampleSize = 1000;
const longestAnimation = 1000;
const cosmeticProperty = /color|shadow|background|border|outline|filter|fill|stroke|decoration/;
const oppositeStates = new Map([['disabled', 'enabled'], ['checked', 'unchecked'], ['selected', 'unselected'], ['expanded', 'collapsed']]);

/**
 * A native list that comes or goes is one change, and not one for each option.
 * @type {(element: Element, test: (select: Element) => boolean) => boolean}
 */
const isOptionOf = (element, test) => element.localName === 'option' && Boolean(element.closest('select')) && test(element.closest('select'));

class Watch {
  /** @param {boolean} compare whether to keep samples, which a document that was just loaded does not need */
  constructor(compare) {
    this.mutated = !compare;
    this.nextSample = 0;
    /** @type {Set<Document | ShadowRoot>} */
    this.roots = new Set();
    /** @type {Map<string, Change>} */
    this.seen = new Map();
    /** @type {WeakMap<Element, number>} how many texts each element has shown */
    this.texts = new WeakMap();
    /** @type {Set<Node>} what was added to a page too large to sample whole */
    this.added = new Set();
    this.observer = new MutationObserver(records => this.onMutations(records));
    this.observe(document);
    this.before = compare ? this.sample() : undefined;
    this.earlierAnimations = new Set(compare ? this.animations() : []);
  }

  /** @returns {Animation[]} */
  animations() {
    return [...this.roots].flatMap(root => root.getAnimations());
  }

  /** @param {Document | ShadowRoot} root */
  observe(root) {
    this.roots.add(root);
    this.observer.observe(root, {subtree: true, childList: true, attributes: true, characterData: true});
  }

  /** @param {MutationRecord[]} records */
  onMutations(records) {
    this.mutated = true;
    for (const node of this.cut ? records.flatMap(record => [...record.addedNodes]) : []) {
      if (this.added.size < 20) this.added.add(node);
    }
    this.recordChanges();
  }

  // Records the changes that may be gone by the end of the action. Sampling takes at most a quarter of the page's time.
  recordChanges() {
    const start = performance.now();
    if (!this.before || start < this.nextSample) return;
    for (const [key, {element, ...change}] of this.differences()) {
      if (this.seen.has(key)) continue;
      // Only the first few texts of an element are kept, since a clock or a counter would fill the report.
      if (change.kind === 'appeared') this.texts.set(element, (this.texts.get(element) ?? 0) + 1);
      if (change.kind !== 'appeared' || this.texts.get(element) <= 3) this.seen.set(key, change);
    }
    this.nextSample = performance.now() + (performance.now() - start > 10 ? 3 * (performance.now() - start) : 0);
  }

  /** @returns {Sample} */
  sample() {
    memoCache.clear();
    const sample = new Map(), counts = new Map();
    if (!document.documentElement) return sample;
    const {items, cut, roots} = outline(document.documentElement, sampleSize, 200);
    this.cut = cut;
    roots.forEach(root => this.observe(root));
    const sampled = new Set(items.map(item => item.element));
    for (const node of [...this.added].filter(each => each.isConnected && each.parentElement)) {
      if (node.nodeType === Node.ELEMENT_NODE) {
        items.push(...outline(node, 20, 0).items.filter(item => !sampled.has(item.element)));
      } else if (node.nodeType === Node.TEXT_NODE && !sampled.has(node.parentElement) && showsOwnText(node.parentElement)) {
        items.push({role: 'text', name: oneLine(node.data), element: node.parentElement});
      }
    }
    let list;
    for (const item of items) {
      if (item.role === 'listbox' || item.role === 'combobox') list = {role: item.role, name: item.name, id: item.id};
      if (!item.name && !controlRoles.has(item.role)) continue;
      const within = item.role === 'option' ? list : undefined;
      const name = JSON.stringify([within, item.role, item.name, item.id]);
      counts.set(name, (counts.get(name) ?? 0) + 1);
      sample.set(name + counts.get(name), {item: plainItem(item), list: within, element: item.element});
    }
    return sample;
  }

  /** @returns {Map<string, Change>} how the document differs now from before the action */
  differences() {
    const now = this.sample(), found = new Map();
    const known = new Set([...this.before.values()].map(entry => entry.element));
    for (const [key, entry] of now) {
      const old = this.before.get(key)?.item, {role, name, id, states = [], value} = entry.item;
      /** @type {(kind: string, item?: Item) => unknown} */
      const add = (kind, item = {role, name, id}) => found.set(kind + key, {kind, item, list: entry.list, element: entry.element});
      if (!old && isOptionOf(entry.element, select => !known.has(select))) continue;
      if (!old) {
        add('appeared', entry.item);
        continue;
      }
      // A list's own line already reports the states of its options.
      if (role === 'option' && entry.list) continue;
      for (const state of states) if (!old.states.includes(state)) add('now ' + state);
      for (const state of old.states ?? []) if (!states.includes(state)) add('now ' + (oppositeStates.get(state) ?? 'not ' + state));
      if (value !== old.value) add('new value', {role, name, id, value});
    }
    for (const [key, {item, list, element}] of this.before) {
      if (isOptionOf(element, select => !select.isConnected || visibilityOf(select) !== VISIBLE)) continue;
      // An item that was only pushed past the end of the sample is still on the page.
      if (!now.has(key) && (!this.cut || !element.isConnected)) found.set('gone' + key, {kind: 'gone', item: {role: item.role, name: item.name, id: item.id}, list});
    }
    return found;
  }

  /** @returns {Change[]} */
  finish() {
    const lasting = this.before ? this.differences() : new Map();
    this.observer.disconnect();
    const passing = [...this.seen].filter(([key, {kind}]) => !lasting.has(key) && (kind === 'appeared' || kind.startsWith('now ')))
      .map(([, change]) => ({...change, kind: change.kind === 'appeared' ? 'came and went' : change.kind.replace('now', 'briefly')}));
    return [...passing, ...[...lasting.values()].map(({kind, item, list}) => ({kind, item, list}))];
  }

  /** @returns {boolean} */
  animating() {
    return this.animations().some(animation => animation.playState === 'running' && !this.earlierAnimations.has(animation) &&
      animation.effect.getComputedTiming().endTime <= longestAnimation && !cosmeticProperty.test(animation.transitionProperty ?? ''));
  }
}

/** @type {Watch | undefined} */
let watch;

function startWatching() {
  watch?.observer.disconnect();
  watch = new Watch(true);
  document.dispatchEvent(new Event('proctor-action'));
}

/** @returns {{waiting: boolean, mutated: boolean}} whether a timer or an animation is pending, and whether the DOM changed since the last call */
function activity() {
  watch ??= new Watch(false);
  const animating = watch.animating(), {mutated} = watch;
  if (animating) watch.recordChanges();
  watch.mutated = false;
  const timers = !document.dispatchEvent(new Event('proctor-timers', {cancelable: true}));
  return {waiting: timers || animating, mutated};
}

/** @returns {Change[]} */
function stopWatching() {
  const changes = watch?.finish() ?? [];
  watch = undefined;
  return changes;
}

/** @returns {Promise<void>} resolves once a frame has been drawn, and the page has nothing more urgent to do */
const nextFrame = () => new Promise(resolve => requestAnimationFrame(() => scheduler.postTask(resolve, {priority: 'background'})));

const exported = {
  snapshot, readText, find, stableTarget, nearest, describe, aim, throughFrame, control, selectContents, pick, choose, takesFiles, boxOf,
  inFront, focusWithin, expectSecret, viewSize, startWatching, activity, stopWatching, nextFrame,
};

globalThis.proctor ??= {
  elementAt: controlAt,
  /** @type {(name: string, lastRef: number, args: unknown[]) => Promise<{value: unknown, lastRef: number}>} */
  async call(name, lastRef, args) {
    memoCache.clear();
    nextRef = lastRef;
    const value = await exported[name](...args);
    return {value, lastRef: nextRef};
  },
};
