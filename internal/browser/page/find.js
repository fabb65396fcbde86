// Finds the elements that a target names, and builds a target for an element.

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
const cachedDescendants = memoized(descendants);

/** @type {(element: Element) => string[]} */
const testIDsOf = element => testAttributes.map(name => element.getAttribute(name)).filter(Boolean);

/** @type {(element: Element) => string[]} */
const ownTexts = element => childrenOf(element).filter(node => node.nodeType === Node.TEXT_NODE).map(node => oneLine(node.data)).filter(Boolean);

/**
 * An element with no name, such as a row, is identified by its text.
 * @type {(element: Element) => string}
 */
const nameOrText = element => (roleOf(element) && nameOf(element)) || (isField(element) || isEditor(element) ? '' : textOf(element));

/** @type {(part: Part) => (element: Element) => boolean} */
function matcherFor(part) {
  const pattern = part.pattern === undefined ? null : new RegExp(part.pattern, part.flags);
  const wanted = oneLine(part.name ?? '');
  /** @type {(text: string) => boolean} */
  const matchesText = text => pattern ? pattern.test(text) : text === wanted;
  switch (part.kind) {
    case 'ref':
      return element => refs.get(element) === part.ref;
    case 'css':
      return element => is(element, part.name);
    case 'testid':
      return element => testIDsOf(element).some(matchesText);
    case 'label':
      return element => labelsOf(element).some(matchesText) || isField(element) && matchesText(nameOf(element));
    case 'text':
      return element => visibilityOf(element) === VISIBLE
        ? matchesText(textOf(element)) || showsOwnText(element) && !opaqueTags.has(element.localName) && ownTexts(element).some(matchesText)
        : !element.closest('head, script, style') && ownTexts(element).some(matchesText);
  }
  const mayHaveRole = '[role], ' + (roleTags.get(part.kind) ?? '*');
  return element => {
    if (!is(element, mayHaveRole) && !element.localName.includes('-') || roleOf(element) !== part.kind) return false;
    if (part.name === undefined && !pattern || matchesText(nameOrText(element))) return true;
    // A style may change the case of a name, and either spelling finds it.
    return nameOf(element).toLowerCase() === textOf(element).toLowerCase() && textOf(element) !== '' && matchesText(textOf(element));
  };
}

/** @type {(part: Part) => boolean} */
const isRole = part => !['ref', 'css', 'testid', 'label', 'text'].includes(part.kind);

/** @type {(element: Element, state: string) => boolean} */
function hasState(element, state) {
  if (state === 'focused') return is(element, ':focus');
  return opposites.has(state) ? !statesOf(element).includes(opposites.get(state)) : statesOf(element).includes(state);
}

/** @type {(scopes: Element[], part: Part, visibility: number) => Element[]} */
function matchPart(scopes, part, visibility) {
  let found = [...new Set(scopes.flatMap(cachedDescendants))].filter(matcherFor(part)).filter(element => visibilityOf(element) <= visibility);
  // An element's ancestors contain its text too, so only the innermost matches are kept.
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
 * @param {number} visibility the lowest visibility that a match may have
 * @returns {{elements: Element[], frames: {ref: number, skip: number}[]}} with the frames in which to look
 * for the parts that are left after `skip`
 */
function search(parts, visibility) {
  let scopes = document.documentElement ? [document.documentElement] : [];
  const frames = [];
  for (const [skip, part] of parts.entries()) {
    const found = matchPart(scopes, part, skip < parts.length - 1 ? Math.max(visibility, part.position ? VISIBLE : FAINT) : visibility);
    if (!part.position || found.length === 0) {
      const inside = new Set(scopes.flatMap(scope => [scope, ...cachedDescendants(scope)]).filter(isFrame));
      for (const frame of inside) if (visibilityOf(frame) === VISIBLE) frames.push({ref: refOf(frame), skip});
    }
    scopes = found;
  }
  return {elements: scopes, frames};
}

/** @type {(parts: Part[], visibility: number) => {refs: number[], frames: {ref: number, skip: number}[]}} */
function find(parts, visibility) {
  const {elements, frames} = search(parts, visibility);
  return {refs: elements.map(refOf), frames};
}

/** @type {(among: number[]) => number[]} those that are not behind a modal dialog */
const inFront = among => among.filter(ref => elementAt(ref) && !isBlocked(elementAt(ref)));

/** @type {(element: Element) => Part[]} the ways to name an element, the most stable first */
function candidateParts(element) {
  const role = roleOf(element), name = nameOrText(element), ways = [];
  // The text of a list or a form changes with what it holds.
  const lasting = role && nameOf(element) || !cachedDescendants(element).some(roleOf);
  if (name && name.length <= 80 && lasting) ways.push({kind: role || 'text', name});
  for (const id of testIDsOf(element)) ways.push({kind: 'testid', name: id});
  if (role === 'row' || role === 'listitem' || role === 'article') {
    const texts = [element, ...cachedDescendants(element)].flatMap(ownTexts).filter(text => /\p{L}/u.test(text) && text.length <= 60);
    for (const text of texts.slice(0, 3)) {
      // "Order 1" must not find "Order 12".
      ways.push({kind: role, pattern: text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&') + (/\d$/.test(text) ? '\\b' : '')});
    }
  }
  if (isField(element) && /^[\w.[\]-]+$/.test(element.name)) ways.push({kind: 'css', name: `[name="${element.name}"]`});
  if (stableID(element)) ways.push({kind: 'css', name: '#' + stableID(element)});
  if (role) ways.push({kind: role});
  return ways;
}

/**
 * @param {number} ref
 * @returns {Part[]} a target that finds the element, and nothing else in this frame, without its ref
 */
function stableTarget(ref) {
  const element = elementAt(ref);
  if (!element) return [{kind: 'ref', ref}];
  const visibility = visibilityOf(element);
  /** @type {(parts: Part[]) => Element[]} */
  const results = parts => search(parts, visibility).elements;
  /** @type {(parts: Part[]) => boolean} */
  const isUnique = parts => results(parts).length === 1 && results(parts)[0] === element;
  const ways = candidateParts(element).filter(way => results([way]).includes(element));
  const simple = ways.find(way => isUnique([way]));
  if (simple) return [simple];
  const way = ways[0] ?? {kind: 'css', name: CSS.escape(element.localName) + [...element.classList].slice(0, 2).map(name => '.' + CSS.escape(name)).join('')};
  if (isUnique([way])) return [way];
  for (let outer = parentOf(element); outer; outer = parentOf(outer)) {
    const scope = candidateParts(outer).filter(each => each.kind !== 'text' && (each.name !== textOf(outer) || !namedByContent.has(each.kind)))
      .find(each => isUnique([each, way]));
    if (scope) return [scope, way];
  }
  return [{...way, position: results([way]).indexOf(element) + 1}];
}

/** @type {(text: string) => Set<string>} */
const bigramsOf = text => new Set([...` ${text.toLowerCase()}`].map((letter, index, all) => letter + (all[index + 1] ?? ' ')));

/**
 * @param {Part} part
 * @returns {{ref: number, score: number}[]} the visible elements that are most like the part
 */
function nearest(part) {
  if (!document.documentElement) return [];
  const wanted = bigramsOf(part.name ?? part.pattern ?? '');
  const candidates = part.kind === 'testid'
    ? cachedDescendants(document.documentElement).filter(element => visibilityOf(element) === VISIBLE)
      .flatMap(element => testIDsOf(element).map(name => ({role: 'testid', name, element})))
    : outline(document.documentElement, 3000, 100).items;
  return candidates.map(({role, name, element}) => {
    const pairs = bigramsOf(name.slice(0, 200));
    const shared = [...pairs].filter(pair => wanted.has(pair)).length;
    const sameKind = role === part.kind || part.kind === 'label' && controlRoles.has(role);
    return {element, score: (name ? 2 * shared / (pairs.size + wanted.size) : 0) + (sameKind ? 0.3 : 0)};
  }).filter(each => each.score >= 0.3).sort((a, b) => b.score - a.score).slice(0, 5)
    .map(({element, score}) => ({ref: refOf(element), score}));
}

/** @type {(ref: number) => Item} */
function describe(ref) {
  const element = elementAt(ref);
  return element ? {...itemOf(element), name: nameOrText(element), ref} : {role: 'text', name: '', ref};
}
