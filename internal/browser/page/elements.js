// Describes one element: its role, name, text, states, and whether a person can see it.
// The scripts of this folder, apart from timers.js, share one scope in a world that the page cannot reach.

/**
 * @typedef {object} Item One line of a snapshot.
 * @property {string} role
 * @property {string} name
 * @property {string[]} [states]
 * @property {string} [value]
 * @property {string} [link]
 * @property {string} [id] distinguishes a control that has no name from similar ones
 * @property {number} [ref]
 * @property {number} [depth]
 */

// How well an element can be seen. FAINT is transparent or empty: it may still take a click.
const VISIBLE = 0, FAINT = 1, HIDDEN = 2;

const controlRoles = new Set(['textbox', 'searchbox', 'spinbutton', 'slider', 'combobox', 'listbox', 'checkbox', 'radio', 'switch']);
const anonymousRoles = new Set(['button', 'link', 'form', 'list', 'table', 'iframe']);
// Chromium gives no role to a table that it thinks is for layout, nor to an element that it has not drawn yet.
const tagRoles = new Map(Object.entries({
  table: 'table', tr: 'row', td: 'cell', th: 'columnheader', button: 'button', select: 'combobox', textarea: 'textbox', input: 'textbox',
  ul: 'list', ol: 'list', li: 'listitem', h1: 'heading', h2: 'heading', h3: 'heading', h4: 'heading', h5: 'heading', h6: 'heading',
}));
// These draw their own text, and take keys through a field that cannot be seen.
const codeEditors = '.CodeMirror, .monaco-editor[data-uri], .ace_editor';
const noRole = new Set(['', 'generic', 'none', 'presentation', 'rowgroup', 'strong', 'emphasis', 'code', 'time', 'mark',
  'subscript', 'superscript', 'sectionheader', 'sectionfooter']);
const opaqueTags = new Set(['select', 'textarea', 'iframe', 'frame', 'canvas', 'video', 'audio', 'object', 'noscript']);

/** @type {Map<Function, Map<Element, unknown>>} */
const memoCache = new Map();

/**
 * Caches a function's results until `memoCache` is cleared, which each call from proctor does.
 * @template T
 * @param {(element: Element) => T} compute
 * @returns {(element: Element) => T}
 */
function memoized(compute) {
  return element => {
    let known = memoCache.get(compute);
    if (!known) memoCache.set(compute, known = new Map());
    if (!known.has(element)) known.set(element, compute(element));
    return known.get(element);
  };
}

// A form's fields shadow its properties of the same name, so the next three functions do not read those from a form.
/** @type {(element: Element, selector: string) => boolean} */
const is = (element, selector) => Element.prototype.matches.call(element, selector);

/** @type {(element: Element) => Element[]} */
const labelElements = element => element.localName === 'form' ? [] : [...element.labels ?? []];

/** @type {(element: Element) => Element} the control of a label, or else the element */
const controlOf = element => element.localName === 'label' && element.control || element;

/** @type {(text: string) => string} */
const oneLine = text => text.replace(/[\u200b\u00ad\p{Co}]/gu, '').replace(/\s+/g, ' ').trim();

const styleOf = memoized(element => getComputedStyle(element));

/** @type {(node: Node) => Element | null} */
const parentOf = node => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;

/** @type {(element: Element) => boolean} */
const isFrame = element => element.localName === 'iframe' || element.localName === 'frame';

/** @type {(element: Element) => boolean} */
const isField = element => is(element, 'input, select, textarea');

/** @type {(element: Element) => boolean} */
const isEditor = element => Boolean(element.isContentEditable) && !element.parentElement?.isContentEditable;

/**
 * The children as they are drawn, through shadow roots and slots.
 * @param {Element} element
 * @returns {Node[]}
 */
function childrenOf(element) {
  if (element.shadowRoot) return [...element.shadowRoot.childNodes];
  const assigned = element.localName === 'slot' ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : [...element.childNodes];
}

/**
 * @param {Element} root
 * @param {Element[]} [found]
 * @returns {Element[]} the elements below root, in the order of the page
 */
function descendants(root, found = []) {
  for (const child of childrenOf(root)) {
    if (child.nodeType !== Node.ELEMENT_NODE) continue;
    found.push(child);
    descendants(child, found);
  }
  return found;
}

/** @type {(outer: Element, node: Node | null) => boolean} */
function containsNode(outer, node) {
  while (node && node !== outer) node = parentOf(node);
  return node === outer;
}

// visibilityWithin is the best visibility that anything in the element can have.
const visibilityWithin = memoized(element => {
  const parent = parentOf(element), around = parent ? visibilityWithin(parent) : VISIBLE;
  if (around === HIDDEN) return HIDDEN;
  const style = styleOf(element);
  if (style.display === 'contents') return around;
  if (!element.checkVisibility()) return HIDDEN;
  if (element === document.documentElement || element === document.body) return VISIBLE;
  const clips = style.overflow !== 'visible' && style.display !== 'inline';
  if (clips || style.position === 'absolute' || style.position === 'fixed') {
    const box = element.getBoundingClientRect();
    const collapsed = clips && (box.width <= 1 || box.height <= 1) && !hasEscapingContent(element);
    const movedAway = box.width > 0 && (style.position === 'fixed'
      ? box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight
      : style.position === 'absolute' && (parseFloat(style.left) < -2000 || parseFloat(style.top) < -2000));
    if (collapsed || movedAway) return HIDDEN;
  }
  const clippedAway = /^(inset\((50|100)%\)|circle\(0(px|%))/.test(style.clipPath) ||
    style.position === 'absolute' && /^rect\(([01]px,? ?){4}\)/.test(style.clip);
  if (clippedAway || /^matrix\((0, 0,|[^,]+, [^,]+, 0, 0,)/.test(style.transform) || style.scale === '0') return HIDDEN;
  return style.opacity === '0' ? FAINT : around;
});

/** @type {(element: Element) => boolean} whether it holds a dialog, or only things that are placed outside it, such as toasts */
function hasEscapingContent(element) {
  const children = childrenOf(element).filter(child => child.nodeType === Node.ELEMENT_NODE || child.nodeType === Node.TEXT_NODE && child.data.trim());
  /** @type {(child: Node) => boolean} */
  const escapes = child => child.nodeType === Node.ELEMENT_NODE &&
    ['fixed', 'absolute'].includes(styleOf(child).position) && child.offsetParent !== element && child instanceof HTMLElement;
  return Boolean(element.querySelector('dialog[open], [role=dialog]')) || children.length > 0 && children.every(escapes);
}

/** @type {(element: Element) => boolean} */
function takesRoom(element) {
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0 ||
    childrenOf(element).some(child => child.nodeType === Node.ELEMENT_NODE ? takesRoom(child) : child.nodeType === Node.TEXT_NODE && child.data.trim() !== '');
}

/** @type {(element: Element) => number} */
function ownVisibility(element) {
  const within = visibilityWithin(element);
  if (within === HIDDEN || styleOf(element).visibility !== 'visible') return HIDDEN;
  return takesRoom(element) ? within : FAINT;
}

// Pages hide these controls, and show a label or a drawing in their place.
const restyledControls = 'select, input:is([type=checkbox], [type=radio], [type=file], [type=range], [role=combobox])';

const visibilityOf = memoized(element => {
  const list = is(element, 'option, optgroup') && element.closest('select');
  if (list) return styleOf(element).display === 'none' ? HIDDEN : visibilityOf(list);
  const own = ownVisibility(element);
  if (own === VISIBLE || !is(element, restyledControls)) return own;
  if (element.checkVisibility({visibilityProperty: true}) && ownVisibility(parentOf(element)) === VISIBLE) return VISIBLE;
  // A click on its label operates such a control even if it is not displayed.
  const byLabel = is(element, '[type=checkbox], [type=radio], [type=file]');
  return byLabel && labelElements(element).some(label => ownVisibility(label) === VISIBLE) ? VISIBLE : own;
});

/**
 * @param {Element} element
 * @returns {Element[]} what the page may draw in place of a control that it hides
 */
function standInsOf(element) {
  if (!is(element, restyledControls) || ownVisibility(element) === VISIBLE) return [];
  if (element.localName === 'select') return [element.nextElementSibling ?? parentOf(element)];
  // The drawing is about a line high, and holds no other control.
  const around = [];
  for (let up = parentOf(element); up && around.length < 3; up = parentOf(up)) {
    if (up.getBoundingClientRect().height > 64 || descendants(up).some(each => each !== element && is(each, 'input:not([type=hidden]), select, button, a[href]'))) break;
    around.push(up);
  }
  return around;
}

/** @type {(element: Element) => boolean} whether a modal dialog, or the page's markup, keeps a person from using it */
function isBlocked(element) {
  const modal = topModal(document.documentElement);
  return Boolean(modal && !containsNode(modal, element)) || isInert(element);
}

const topModal = memoized(root => descendants(root).findLast(each => is(each, ':modal, [aria-modal=true]') && visibilityOf(each) === VISIBLE));
const isInert = memoized(element => is(element, '[inert], [aria-hidden=true]') || Boolean(parentOf(element)) && isInert(parentOf(element)));

/** @type {(element: Element) => boolean} */
function showsOwnText(element) {
  const style = styleOf(element);
  return visibilityWithin(element) === VISIBLE && style.visibility === 'visible' && style.fontSize !== '0px' && !(parseFloat(style.textIndent) < -900) &&
    style.contentVisibility !== 'hidden' && !is(element, 'details:not([open])');
}

/** @type {(element: Element) => boolean} */
const isInline = element => /^(inline|contents|ruby)/.test(styleOf(element).display) && element.localName !== 'br';

// drawnText is the visible text, with a line for each block and a tab between cells.
const drawnText = memoized(element => {
  if (element.localName === 'option') return element.label;
  if (visibilityWithin(element) !== VISIBLE) return '';
  if (element.localName === 'select') {
    return [...(element.multiple || element.size > 1 ? element.options : element.selectedOptions)].map(option => option.label).join('\n');
  }
  if (is(element, 'input:is([type=submit], [type=button], [type=reset])')) return showsOwnText(element) ? element.value : '';
  if (opaqueTags.has(element.localName)) return '';
  let text = '';
  for (const child of childrenOf(element)) {
    if (child.nodeType === Node.TEXT_NODE && showsOwnText(element)) {
      text += styleOf(element).whiteSpace.startsWith('pre') ? child.data : child.data.replace(/\s+/g, ' ');
    } else if (child.nodeType === Node.ELEMENT_NODE && child.localName === 'br') {
      text += '\n';
    } else if (child.nodeType === Node.ELEMENT_NODE && visibilityWithin(child) !== HIDDEN) {
      const inner = drawnText(child);
      text += styleOf(child).display === 'table-cell' ? oneLine(inner) + '\t' : isInline(child) ? inner : `\n${inner}\n`;
    }
  }
  return text;
});

const textOf = memoized(element => oneLine(drawnText(element)));

// Roles and names are Chromium's own. An element that a tester needs, but that has no role there, gets the closest one.
const roleOf = memoized(element => {
  const tag = element.localName;
  if (isFrame(element)) return 'iframe';
  if (is(element, codeEditors)) return 'textbox';
  if (!element.hasAttribute('role')) {
    if (isEditor(element)) return 'textbox';
    if (tag === 'div' || tag === 'span') return '';
    if (tag === 'summary' || tag === 'input' && element.type === 'file') return 'button';
    if (tag === 'input' && (element.type === 'checkbox' || element.type === 'radio')) return element.type;
  }
  const role = element.computedRole || element.getAttribute('role')?.match(/^[a-z]+$/)?.[0] ||
    (is(element, 'a[href]') ? 'link' : !is(element, 'input[type=hidden]') && tagRoles.get(tag)) || '';
  return noRole.has(role) ? '' : role;
});

/** @type {(element: Element) => string[]} */
function labelsOf(element) {
  const labels = [...labelElements(element), ...element.ariaLabelledByElements ?? []].map(label => {
    const words = [...label.childNodes].filter(node => !node.contains(element)).map(node => node.textContent).join('');
    return oneLine(words);
  });
  return [...labels, oneLine(element.ariaLabel ?? '')].filter(Boolean);
}

const nameOf = memoized(element => {
  // Chromium's name for a file input changes with the file.
  if (is(element, 'input[type=file]')) return labelsOf(element)[0] ?? 'Choose File';
  return oneLine(element.computedName ?? '') || (labelsOf(element)[0] ?? '');
});

/** @type {(element: Element) => boolean} */
function isDisabled(element) {
  if (is(element, ':disabled') || element.localName === 'option' && element.closest('select')?.matches(':disabled')) return true;
  return element.closest('[aria-disabled]')?.ariaDisabled === 'true';
}

/** @type {(element: Element) => string[]} */
function statesOf(element) {
  const ticks = is(element, 'input:is([type=checkbox], [type=radio])');
  const states = {
    checked: ticks ? element.checked && !element.indeterminate : element.ariaChecked === 'true',
    mixed: ticks ? element.indeterminate : element.ariaChecked === 'mixed',
    selected: element.localName === 'option' ? element.selected : element.ariaSelected === 'true',
    pressed: element.ariaPressed === 'true',
    expanded: element.ariaExpanded === 'true' || is(element, 'details[open] > summary'),
    current: Boolean(element.ariaCurrent) && element.ariaCurrent !== 'false',
    disabled: isDisabled(element),
    readonly: element.readOnly === true || element.ariaReadOnly === 'true',
    required: element.required === true || element.ariaRequired === 'true',
    invalid: element.ariaInvalid === 'true' || is(element, ':user-invalid'),
    busy: element.ariaBusy === 'true',
  };
  return Object.keys(states).filter(state => states[state]);
}

/** @type {WeakMap<Element, string>} the secret that was typed into a field */
const typedSecrets = new WeakMap();

/** @type {(element: Element) => boolean} whether a field has cut or spaced out a secret, which no mask would then recognise */
function holdsAlteredSecret(element) {
  const secret = typedSecrets.get(element);
  if (secret === undefined || !isField(element) || element.value.includes(secret)) return false;
  /** @type {(text: string) => string} */
  const bare = text => text.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase();
  return bare(element.value) !== '' && (bare(secret).startsWith(bare(element.value)) || bare(element.value).includes(bare(secret)));
}

/**
 * @param {Element} element
 * @returns {string | undefined} what the control holds; undefined if it is no such control
 */
function valueOf(element) {
  if (element.localName === 'select') return [...element.selectedOptions].map(option => option.label).join('\n');
  if (is(element, 'input[type=password]')) return element.value && '********';
  if (is(element, 'input[type=file]')) return [...element.files].map(file => file.name).join('\n');
  if (is(element, 'input:is([type=checkbox], [type=radio], [type=submit], [type=button], [type=reset], [type=image])')) return undefined;
  if (holdsAlteredSecret(element)) return '********';
  if (isField(element) || is(element, 'progress, meter')) return String(element.value);
  if (isEditor(element)) return cleanLines(drawnText(element));
  return element.ariaValueText ?? element.ariaValueNow ?? undefined;
}

/** @type {(text: string) => string} */
const cleanLines = text => text.split('\n').map(line => line.replace(/[ \u00a0]+/g, ' ').trim()).filter(Boolean).join('\n');

/** @type {(element: Element) => Item} */
function itemOf(element) {
  const role = roleOf(element);
  const item = {role: role || 'text', name: role ? nameOf(element) : '', states: statesOf(element), value: valueOf(element)};
  if (role === 'link' && /^[^#]/.test(element.getAttribute('href') ?? '')) item.link = element.getAttribute('href');
  if (!item.name && (controlRoles.has(role) || anonymousRoles.has(role))) item.id = stableID(element);
  return item;
}

/**
 * An id with digits or colons was probably generated.
 * @type {(element: Element) => string | undefined}
 */
const stableID = element => element.getAttribute('id')?.match(/^[a-z][a-z_-]*$/i)?.[0];

// Refs are numbers. proctor hands out the next one with each call, so no two documents share one.
let nextRef = 0;
/** @type {WeakMap<Element, number>} */
const refs = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const elementsByRef = new Map();

/** @type {(element: Element) => number} */
function refOf(element) {
  if (!refs.has(element)) {
    refs.set(element, ++nextRef);
    elementsByRef.set(nextRef, new WeakRef(element));
  }
  return refs.get(element);
}

/** @type {(ref: number) => Element | undefined} */
function elementAt(ref) {
  const element = elementsByRef.get(ref)?.deref();
  return element?.isConnected ? element : undefined;
}
