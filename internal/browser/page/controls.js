// Prepares elements for the input that proctor then sends.

/**
 * @typedef {object} Aim Where to point at an element, in its frame's coordinates.
 * @property {string} [problem] why it cannot be done now
 * @property {number} [x]
 * @property {number} [y]
 * @property {boolean} [hovered]
 */

const gone = {problem: 'it is no longer on the page'};
const outside = 'it is outside the window';
const pickerTypes = new Set(['date', 'time', 'datetime-local', 'month', 'week', 'color', 'range']);

/** @type {(x: number, y: number) => Element | null} */
function topmostAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  for (let inner; hit?.shadowRoot && (inner = hit.shadowRoot.elementFromPoint(x, y)) && inner !== hit;) hit = inner;
  return hit;
}

/**
 * Like topmostAt, but finds the text node for text in a slot. For that, Chromium reports only the component.
 * @type {(x: number, y: number) => Node | null}
 */
function nodeAt(x, y) {
  const hit = topmostAt(x, y), range = document.createRange();
  const slotted = hit?.shadowRoot && [...hit.childNodes].find(node => {
    if (node.nodeType !== Node.TEXT_NODE || !node.assignedSlot) return false;
    range.selectNode(node);
    return [...range.getClientRects()].some(box => box.left - 1 <= x && x <= box.right + 1 && box.top - box.height <= y && y <= box.bottom + box.height);
  });
  return slotted || hit;
}

/** @type {(element: Element) => string} */
const tagOf = element => `<${element.localName}${['id', 'class', 'role'].filter(name => element.getAttribute(name))
  .map(name => ` ${name}="${oneLine(element.getAttribute(name))}"`).join('')}>`;

/**
 * @param {Element} element
 * @returns {Aim} a point at which a click reaches the element, without scrolling
 */
function pointOn(element) {
  // Text in a button may pass its clicks to the button.
  const receiver = element.closest('button, a[href], [role=button], [role=link]') ?? element;
  const boxes = [...element.getClientRects()].filter(box => box.width > 0 && box.height > 0);
  if (boxes.length === 0) {
    const contents = document.createRange();
    contents.selectNodeContents(element);
    boxes.push(...contents.getClientRects());
  }
  let problem = outside;
  for (const box of boxes) {
    const left = Math.max(box.left, 0), right = Math.min(box.right, innerWidth);
    const top = Math.max(box.top, 0), bottom = Math.min(box.bottom, innerHeight);
    if (right <= left || bottom <= top) continue;
    const x = (left + right) / 2, y = (top + bottom) / 2, hit = nodeAt(x, y);
    // In a page with no doctype, :hover by itself matches only links.
    if (containsNode(receiver, hit)) return {x, y, hovered: is(receiver, ':hover:nth-child(n)')};
    if (hit) problem = 'it is covered by ' + tagOf(topmostAt(x, y));
  }
  return {problem};
}

/**
 * @param {number} ref
 * @param {boolean} enabled whether it has to be enabled
 * @param {boolean} scroll whether to scroll it to the middle of the window even if it can be reached here
 * @returns {Aim}
 */
function aim(ref, enabled, scroll) {
  const element = elementAt(ref);
  if (!element) return gone;
  if (enabled && isDisabled(controlOf(element))) return {problem: 'it is disabled'};
  if (is(element, 'select:not([multiple], [size]) option')) return {problem: 'it is in a closed list; use browser select'};
  let first;
  for (const surface of [element, ...labelElements(element), ...standInsOf(element)]) {
    // A fixed bar may cover the element at one scroll position and not at another.
    for (const block of [...scroll ? [] : [''], 'center', 'end', 'start']) {
      if (block) surface.scrollIntoView({block, inline: 'center', behavior: 'instant'});
      const point = pointOn(surface);
      if (!point.problem) return point;
      if (block && (!first || first.problem === outside)) first = point;
    }
  }
  return first;
}

/** @type {(ref: number, x: number, y: number) => Aim} converts a point in a frame to this document's coordinates */
function throughFrame(ref, x, y) {
  const frame = elementAt(ref);
  if (!frame) return gone;
  const box = frame.getBoundingClientRect(), style = styleOf(frame), scale = box.width / frame.offsetWidth;
  x = box.left + (frame.clientLeft + parseFloat(style.paddingLeft) + x) * scale;
  y = box.top + (frame.clientTop + parseFloat(style.paddingTop) + y) * scale;
  const hit = topmostAt(x, y);
  if (hit === frame) return {x, y};
  return {problem: hit ? 'it is covered by ' + tagOf(hit) : outside};
}

/** @type {(element: Element) => void} */
function dispatchChange(element) {
  element.dispatchEvent(new Event('input', {bubbles: true, composed: true}));
  element.dispatchEvent(new Event('change', {bubbles: true}));
}

/**
 * @param {number} ref
 * @returns {{kind: string, checked: boolean}} what sort of control the element is, or labels
 */
function control(ref) {
  const element = controlAt(ref);
  if (!element) return {kind: '', checked: false};
  const checked = statesOf(element).includes('checked');
  if (element.localName === 'select') return {kind: 'select', checked};
  if (is(element, 'input[type=file]')) return {kind: 'file', checked};
  if (element.ariaChecked || ['checkbox', 'radio', 'switch'].includes(roleOf(element))) return {kind: 'tick', checked};
  if (element.localName === 'input' && pickerTypes.has(element.type)) return {kind: 'picker', checked};
  if (takesText(element)) return {kind: 'text', checked};
  return {kind: fieldIn(element) ? 'wrapper' : '', checked};
}

/** @type {(element: Element) => boolean} */
const takesText = element => element.isContentEditable || is(element, 'input, textarea') && valueOf(element) !== undefined;

/** @type {(element: Element) => Element | undefined} the one field through which a component or a code editor takes text */
function fieldIn(element) {
  const fields = descendants(element).filter(each => each.checkVisibility() &&
    (each.editContext || isEditor(each) || is(each, ':read-write') && isField(each) && !pickerTypes.has(each.type)));
  const usable = is(element, codeEditors) ? fields.slice(0, 1) : fields.filter(each => visibilityOf(each) === VISIBLE);
  return usable.length === 1 ? usable[0] : undefined;
}

/** @type {(ref: number) => Aim} */
function focusWithin(ref) {
  const field = elementAt(ref) && fieldIn(elementAt(ref));
  if (!field) return gone;
  field.focus();
  return field.getRootNode().activeElement === field ? {} : {problem: 'it does not take the focus'};
}

/** @type {(ref: number) => Element | undefined} */
const controlAt = ref => elementAt(ref) && controlOf(elementAt(ref));

/** @type {(ref: number, secret: string | null) => void} records the secret that is about to be typed, if it is one */
function expectSecret(ref, secret) {
  const element = controlAt(ref), field = element && (fieldIn(element) ?? element);
  if (field && secret) typedSecrets.set(field, secret);
  else typedSecrets.delete(field);
}

/** @type {(ref: number) => Aim} focuses a field and selects what it holds, so that typing replaces it */
function selectContents(ref) {
  const element = controlAt(ref);
  if (!element) return gone;
  if (statesOf(element).includes('readonly')) return {problem: 'it is read-only'};
  element.focus();
  if (isField(element)) element.select();
  else getSelection().selectAllChildren(element);
  const focused = element.getRootNode().activeElement;
  return focused && (containsNode(element, focused) || focused.isContentEditable && containsNode(focused, element)) ? {} : {problem: 'it does not take the focus'};
}

/** @type {(ref: number, value: string) => Aim} sets a date, colour or slider, whose pickers are not part of the page */
function pick(ref, value) {
  const element = controlAt(ref);
  if (!element) return gone;
  if (element.readOnly) return {problem: 'it is read-only'};
  const before = element.value;
  element.focus();
  element.value = value;
  if (element.value.toLowerCase() !== value.toLowerCase()) {
    element.value = before;
    throw new Error(`a ${element.type} field does not take this value; write it as in 2030-12-31, 23:59, 2030-12-31T23:59, #ff8800 or 5`);
  }
  dispatchChange(element);
  return {};
}

/** @type {(ref: number, wanted: string[]) => Aim} chooses in a native list, whose menu is not part of the page */
function choose(ref, wanted) {
  const element = controlAt(ref);
  if (!element) return gone;
  if (wanted.length > 1 && !element.multiple) throw new Error('this list takes one option');
  const all = [...element.options], chosen = [];
  for (const name of wanted) {
    const option = all.find(each => oneLine(each.label) === oneLine(name)) ?? all.find(each => each.value === name);
    if (!option) return {problem: `it has no option "${name}", only ${all.map(each => `"${oneLine(each.label)}"`).join(', ')}`};
    if (isDisabled(option)) return {problem: `its option "${name}" is disabled`};
    chosen.push(option);
  }
  element.focus();
  for (const option of all) option.selected = chosen.includes(option);
  dispatchChange(element);
  return {};
}

/** @type {(ref: number) => {x: number, y: number, width: number, height: number}} */
function boxOf(ref) {
  const element = elementAt(ref);
  if (!element) throw new Error(gone.problem);
  const {x, y, width, height} = element.getBoundingClientRect();
  return {x, y, width, height};
}

/** @type {(ref: number, sideways: boolean) => number} the visible size of an element's scroll container, or of the window */
function viewSize(ref, sideways) {
  for (let up = elementAt(ref); up && up !== document.body; up = parentOf(up)) {
    const [shown, whole] = sideways ? [up.clientWidth, up.scrollWidth] : [up.clientHeight, up.scrollHeight];
    if (shown > 0 && whole > shown && styleOf(up).overflow !== 'visible') return Math.min(shown, sideways ? innerWidth : innerHeight);
  }
  const {width, height} = elementAt(ref)?.getBoundingClientRect() ?? {width: innerWidth, height: innerHeight};
  return sideways ? Math.min(Math.max(width, 200), innerWidth) : Math.min(Math.max(height, 200), innerHeight);
}

/** @type {(ref: number, count: number) => Aim} */
function takesFiles(ref, count) {
  const element = controlAt(ref);
  if (!element) return gone;
  if (count > 1 && !element.multiple) throw new Error('this input takes one file');
  return isDisabled(element) ? {problem: 'it is disabled'} : {};
}
