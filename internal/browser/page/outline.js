// Turns the page into a list of items: what a snapshot prints, and what an action compares.

/**
 * @typedef {Item & {element: Element, children: Branch[]}} Branch
 * @typedef {{left: number, cut: boolean, options: number, roots: ShadowRoot[]}} Budget
 */

const namedByContent = new Set(['cell', 'gridcell', 'row', 'columnheader', 'rowheader']);
const shownWhenEmpty = new Set([...controlRoles, 'button', 'link', 'iframe', 'cell', 'gridcell', 'progressbar', 'meter', 'clickable', 'tab', 'menuitem']);

/** @type {(element: Element) => boolean} */
const looksClickable = element => styleOf(element).cursor === 'pointer' && element.localName !== 'label' &&
  Boolean(parentOf(element)) && styleOf(parentOf(element)).cursor !== 'pointer';

/**
 * Adds what is in an element to `into`. Neighbouring pieces of text become one item.
 * @param {Element} element
 * @param {Branch[]} into
 * @param {Budget} budget
 * @param {{open?: Branch}} run the text item that may still grow
 */
function addChildren(element, into, budget, run) {
  if (element.shadowRoot) budget.roots.push(element.shadowRoot);
  for (const child of childrenOf(element)) {
    if (budget.left <= 0) {
      budget.cut = true;
      return;
    }
    if (child.nodeType === Node.ELEMENT_NODE) {
      visit(child, into, budget, run);
    } else if (child.nodeType === Node.TEXT_NODE && (run.open || child.data.trim()) && showsOwnText(element)) {
      if (!run.open) {
        into.push(run.open = {role: 'text', name: '', element, children: []});
        budget.left--;
      }
      while (child.data.trim() && !containsNode(run.open.element, element)) run.open.element = parentOf(run.open.element);
      run.open.name += child.data;
    }
  }
}

/** @type {(element: Element, into: Branch[], budget: Budget, run: {open?: Branch}) => void} */
function visit(element, into, budget, run) {
  if (visibilityWithin(element) !== VISIBLE && !(isField(element) && visibilityOf(element) === VISIBLE)) return;
  const role = roleOf(element) || (looksClickable(element) && !textOf(element) ? 'clickable' : '');
  if (role && visibilityOf(element) === VISIBLE) {
    run.open = undefined;
    budget.left--;
    const branch = branchOf(element, role, budget);
    if (branch.name || branch.children.length > 0 || shownWhenEmpty.has(role)) into.push(branch);
    return;
  }
  if (opaqueTags.has(element.localName)) return;
  const apart = !isInline(element) || looksClickable(element) || element.localName === 'label';
  const start = into.length;
  if (apart) run.open = undefined;
  addChildren(element, into, budget, run);
  if (apart) run.open = undefined;
  // A label's words are already the name of what it labels.
  const labelled = element.localName === 'legend' ? element.parentElement : element.localName === 'label' && element.control;
  if (labelled && visibilityOf(labelled) === VISIBLE) {
    into.push(...into.splice(start).filter(each => each.role !== 'text' || !isPartOfName(each.name, nameOf(labelled))));
  }
}

/** @type {(text: string, name: string) => boolean} */
const isPartOfName = (text, name) => name.toLowerCase().includes(oneLine(text).toLowerCase());

/** @type {(element: Element, role: string, budget: Budget) => Branch} */
function branchOf(element, role, budget) {
  const branch = {...itemOf(element), role, element, children: []};
  if (element.localName === 'select') {
    const options = [...element.options].filter(option => visibilityOf(option) === VISIBLE);
    branch.children = options.filter((option, index) => index < budget.options || option.selected)
      .map(option => ({role: 'option', name: oneLine(option.label), states: statesOf(option), element: option, children: []}));
    if (options.length > branch.children.length) branch.states.push(`${branch.children.length} of ${options.length} options shown`);
    return branch;
  }
  if (opaqueTags.has(element.localName) || isEditor(element)) return branch;
  addChildren(element, branch.children, budget, {});
  const onlyText = branch.children.length === 1 && branch.children[0].role === 'text';
  if (onlyText && !branch.name && !controlRoles.has(role)) {
    branch.name = branch.children.pop().name;
  } else if (namedByContent.has(role) && !onlyText && !element.ariaLabel) {
    branch.name = '';
  } else if (branch.name) {
    branch.children = branch.children.filter(child => !['text', 'image'].includes(child.role) || !isPartOfName(child.name, branch.name));
  }
  return branch;
}

/**
 * @param {Element} root
 * @param {number} limit the most items to look at
 * @param {number} options the most options to list for one select
 * @returns {{items: Branch[], cut: boolean, roots: ShadowRoot[]}}
 */
function outline(root, limit, options) {
  const budget = {left: limit, cut: false, options, roots: []}, top = [], items = [];
  visit(root, top, budget, {});
  /** @type {(branches: Branch[], depth: number) => void} */
  const flatten = (branches, depth) => {
    for (const branch of branches) {
      items.push(Object.assign(branch, {name: oneLine(branch.name), depth}));
      flatten(branch.children, depth + 1);
    }
  };
  flatten(top, 0);
  return {items, cut: budget.cut, roots: budget.roots};
}

/** @type {(ref: number) => Element | undefined} */
const rootAt = ref => ref ? elementAt(ref) : document.documentElement ?? undefined;

/** @type {(branch: Branch) => Item} */
const plainItem = ({role, name, states, value, link, id, depth}) => ({role, name, states, value, link, id, depth});

/** @type {(ref: number, limit: number) => {items: Item[], cut: boolean}} */
function snapshot(ref, limit) {
  const root = rootAt(ref);
  if (!root) return {items: [], cut: false};
  const {items, cut} = outline(root, limit, root.localName === 'select' ? limit : 25);
  return {items: items.map(each => ({...plainItem(each), ref: refOf(each.element)})), cut};
}

/** @type {(ref: number) => {text: string, frames: number[]}} */
function readText(ref) {
  const root = rootAt(ref);
  if (!root) return {text: '', frames: []};
  const frames = [root, ...descendants(root)].filter(each => isFrame(each) && visibilityOf(each) === VISIBLE);
  return {text: isField(root) ? valueOf(root) ?? textOf(root) : cleanLines(drawnText(root)), frames: frames.map(refOf)};
}
