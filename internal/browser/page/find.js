// Finds the elements that a target names, and words a target for an element.

/**
 * @typedef {object} Part One piece of a target, between two `>`.
 * @property {string} kind a role, or text, label, testid, css or ref
 * @property {string} [name]
 * @property {string} [pattern]
 * @property {string} [flags]
 * @property {number} [ref]
 * @property {string[]} [states]
 * @property {number} [position]
 */

const opposites = new Map([['enabled', 'disabled'], ['unchecked', 'checked'], ['unselected', 'selected'], ['collapsed', 'expanded']]);
const testAttributes = ['data-testid', 'data-test-id', 'data-test', 'data-cy', 'data-qa'];
// Asking Chromium for a role is slow, so for the common ones only these tags are asked about.
const roleTags = new Map(Object.entries({
  button: 'button, input, summary', link: 'a, area', row: 'tr', cell: 'td, th', listitem: 'li', heading: 'h1, h2, h3, h4, h5, h6',
  checkbox: 'input', radio: 'input', combobox: 'input, select', option: 'option', dialog: 'dialog', status: 'output', iframe: 'iframe, frame',
}));
const everythingBelow = remembered(below);

/** @type {(element: Element) => string[]} */
const testIDsOf = element => testAttributes.map(name => element.getAttribute(name)).filter(Boolean);

/** @type {(element: Element) => string[]} */
const ownTexts = element => childrenOf(element).filter(node => node.nodeType === Node.TEXT_NODE).map(node => oneLine(node.data)).filter(Boolean);

/**
 * An element with no name, such as a row, goes by its text.
 * @type {(element: Element) => string}
 */
const knownAs = element => (roleOf(element) && nameOf(element)) || (isField(element) || isEditor(element) ? '' : textOf(element));

/** @type {(part: Part) => (element: Element) => boolean} */
function testFor(part) {
  const pattern = part.pattern === undefined ? null : new RegExp(part.pattern, part.flags);
  const wanted = oneLine(part.name ?? '');
  /** @type {(text: string) => boolean} */
  const fits = text => pattern ? pattern.test(text) : text === wanted;
  switch (part.kind) {
    case 'ref':
      return element => refs.get(element) === part.ref;
    case 'css':
      return element => is(element, part.name);
    case 'testid':
      return element => testIDsOf(element).some(fits);
    case 'label':
      return element => labelsOf(element).some(fits) || isField(element) && fits(nameOf(element));
    case 'text':
      return element => sightOf(element) === VISIBLE
        ? fits(textOf(element)) || showsOwnText(element) && !opaque.has(element.localName) && ownTexts(element).some(fits)
        : !element.closest('head, script, style') && ownTexts(element).some(fits);
  }
  const mayHaveRole = '[role], ' + (roleTags.get(part.kind) ?? '*');
  return element => {
    if (!is(element, mayHaveRole) && !element.localName.includes('-') || roleOf(element) !== part.kind) return false;
    if (part.name === undefined && !pattern || fits(knownAs(element))) return true;
    // A style may change the case of a name, and either spelling finds it.
    return nameOf(element).toLowerCase() === textOf(element).toLowerCase() && textOf(element) !== '' && fits(textOf(element));
  };
}

/** @type {(part: Part) => boolean} */
const isRole = part => !['ref', 'css', 'testid', 'label', 'text'].includes(part.kind);

/** @type {(element: Element, state: string) => boolean} */
function hasState(element, state) {
  if (state === 'focused') return is(element, ':focus');
  return opposites.has(state) ? !statesOf(element).includes(opposites.get(state)) : statesOf(element).includes(state);
}

/** @type {(scopes: Element[], part: Part, sight: number) => Element[]} */
function matchPart(scopes, part, sight) {
  let found = [...new Set(scopes.flatMap(everythingBelow))].filter(testFor(part)).filter(element => sightOf(element) <= sight);
  // What goes by its text shares that text with the elements around it.
  if (part.kind === 'text' || isRole(part) && (part.name ?? part.pattern) !== undefined) {
    const outer = new Set();
    for (const element of found) for (let up = parentOf(element); up && !outer.has(up); up = parentOf(up)) outer.add(up);
    found = found.filter(element => !outer.has(element) || part.kind !== 'text' && nameOf(element) !== '');
  }
  found = found.filter(element => (part.states ?? []).every(state => hasState(element, state)));
  return part.position ? found.slice(part.position - 1, part.position) : found;
}

/**
 * @param {Part[]} parts
 * @param {number} sight the worst that a match may be seen
 * @returns {{elements: Element[], frames: {ref: number, skip: number}[]}} with the frames in which to look
 * for the parts that are left after `skip`
 */
function search(parts, sight) {
  let scopes = document.documentElement ? [document.documentElement] : [];
  const frames = [];
  for (const [skip, part] of parts.entries()) {
    const found = matchPart(scopes, part, skip < parts.length - 1 ? Math.max(sight, part.position ? VISIBLE : FAINT) : sight);
    if (!part.position || found.length === 0) {
      const inside = new Set(scopes.flatMap(scope => [scope, ...everythingBelow(scope)]).filter(isFrame));
      for (const frame of inside) if (sightOf(frame) === VISIBLE) frames.push({ref: refOf(frame), skip});
    }
    scopes = found;
  }
  return {elements: scopes, frames};
}

/** @type {(parts: Part[], sight: number) => {refs: number[], frames: {ref: number, skip: number}[]}} */
function find(parts, sight) {
  const {elements, frames} = search(parts, sight);
  return {refs: elements.map(refOf), frames};
}

/** @type {(among: number[]) => number[]} those that no modal dialog shuts out */
const inFront = among => among.filter(ref => elementAt(ref) && !isShutOut(elementAt(ref)));

/** @type {(element: Element) => Part[]} the ways to name an element, the most lasting first */
function namings(element) {
  const role = roleOf(element), name = knownAs(element), ways = [];
  // The text of a list or a form changes with what it holds.
  const lasting = role && nameOf(element) || !everythingBelow(element).some(roleOf);
  if (name && name.length <= 80 && lasting) ways.push({kind: role || 'text', name});
  for (const id of testIDsOf(element)) ways.push({kind: 'testid', name: id});
  if (role === 'row' || role === 'listitem' || role === 'article') {
    const texts = [element, ...everythingBelow(element)].flatMap(ownTexts).filter(text => /\p{L}/u.test(text) && text.length <= 60);
    for (const text of texts.slice(0, 3)) {
      // "Order 1" must not find "Order 12".
      ways.push({kind: role, pattern: text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&') + (/\d$/.test(text) ? '\\b' : '')});
    }
  }
  if (isField(element) && /^[\w.[\]-]+$/.test(element.name)) ways.push({kind: 'css', name: `[name="${element.name}"]`});
  if (lastingID(element)) ways.push({kind: 'css', name: '#' + lastingID(element)});
  if (role) ways.push({kind: role});
  return ways;
}

/**
 * @param {number} ref
 * @returns {Part[]} a target that finds the element, and nothing else in this frame, without its ref
 */
function durable(ref) {
  const element = elementAt(ref);
  if (!element) return [{kind: 'ref', ref}];
  const sight = sightOf(element);
  /** @type {(parts: Part[]) => Element[]} */
  const results = parts => search(parts, sight).elements;
  /** @type {(parts: Part[]) => boolean} */
  const alone = parts => results(parts).length === 1 && results(parts)[0] === element;
  const ways = namings(element).filter(way => results([way]).includes(element));
  const simple = ways.find(way => alone([way]));
  if (simple) return [simple];
  const way = ways[0] ?? {kind: 'css', name: CSS.escape(element.localName) + [...element.classList].slice(0, 2).map(name => '.' + CSS.escape(name)).join('')};
  if (alone([way])) return [way];
  for (let outer = parentOf(element); outer; outer = parentOf(outer)) {
    const scope = namings(outer).filter(each => each.kind !== 'text' && (each.name !== textOf(outer) || !namedByContent.has(each.kind)))
      .find(each => alone([each, way]));
    if (scope) return [scope, way];
  }
  return [{...way, position: results([way]).indexOf(element) + 1}];
}

/** @type {(text: string) => Set<string>} */
const pairsOf = text => new Set([...` ${text.toLowerCase()}`].map((letter, index, all) => letter + (all[index + 1] ?? ' ')));

/**
 * @param {Part} part
 * @returns {{ref: number, score: number}[]} the visible elements that are most like the part
 */
function nearest(part) {
  if (!document.documentElement) return [];
  const wanted = pairsOf(part.name ?? part.pattern ?? '');
  const candidates = part.kind === 'testid'
    ? everythingBelow(document.documentElement).filter(element => sightOf(element) === VISIBLE)
      .flatMap(element => testIDsOf(element).map(name => ({role: 'testid', name, element})))
    : outline(document.documentElement, 3000, 100).items;
  return candidates.map(({role, name, element}) => {
    const pairs = pairsOf(name.slice(0, 200));
    const shared = [...pairs].filter(pair => wanted.has(pair)).length;
    const sameKind = role === part.kind || part.kind === 'label' && controlRoles.has(role);
    return {element, score: (name ? 2 * shared / (pairs.size + wanted.size) : 0) + (sameKind ? 0.3 : 0)};
  }).filter(each => each.score >= 0.3).sort((a, b) => b.score - a.score).slice(0, 5)
    .map(({element, score}) => ({ref: refOf(element), score}));
}

/** @type {(ref: number) => Item} */
function describe(ref) {
  const element = elementAt(ref);
  return element ? {...itemOf(element), name: knownAs(element), ref} : {role: 'text', name: '', ref};
}
