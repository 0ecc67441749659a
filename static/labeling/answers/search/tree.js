// Show the label tree as a network that grows to the right, and move through it as an ARIA tree.

import { byId, element, fromTemplate } from "../../../studies/dom.js";
import { log } from "../../../studies/events.js";
import { follow } from "../../card.js";
import { ancestors } from "../../labels.js";
import { form } from "../form.js";
import { bringIntoView, zoom } from "./viewport.js";

// The `matches` and the nodes `onPath` to them. `isOpen` maps a category to whether it shows all its
// members or none. Any other category shows those that are on a path.
let view;
// The element of each node that is shown, from top to bottom.
const items = new Map();

/** Highlight `matches` and their paths, show all members of the `open` categories, and collapse the rest. */
export function showTree(matches, open, onChoose) {
  const onPath = new Set(matches.flatMap((node) => [node, ...ancestors(node)]));
  view = { matches, onPath, onChoose, isOpen: new Map(open.map((category) => [category, true])) };
  render();
}

/** Move the focus to `node`, and bring it into view with its siblings or its members. */
export function goTo(node) {
  const closed = ancestors(node).filter((category) => view.isOpen.get(category) === false);
  for (const category of closed) view.isOpen.delete(category);
  if (closed.length) render();
  bringIntoView(focusOn(node), items.get(node.isLeaf ? node.parent : node).parentElement);
}

const membersShown = (node) =>
  node.children.filter((child) => view.isOpen.get(node) ?? view.onPath.has(child));
const hasMore = (node) => membersShown(node).length < node.children.length;

function render() {
  items.clear();
  byId("tree").replaceChildren(branchOf(form.labels.root, 0, [form.labels.root]));
}

function branchOf(node, place, siblings) {
  const shown = membersShown(node);
  const count = node.isLeaf ? "" : hasMore(node) ? `+${node.children.length - shown.length}` : "−";
  const branch = fromTemplate("branch", { name: node.name, count });
  const item = branch.firstElementChild;
  items.set(node, item);
  item.classList.add(node.isLeaf ? "leaf" : "category");
  item.classList.toggle("match", view.matches.includes(node));
  branch.classList.toggle("on-path", view.onPath.has(node));
  item.setAttribute("aria-level", ancestors(node).length + 1);
  item.setAttribute("aria-setsize", siblings.length);
  item.setAttribute("aria-posinset", place + 1);
  if (!node.isLeaf) item.setAttribute("aria-expanded", shown.length > 0);
  else if (!form.isAllowed(node)) item.setAttribute("aria-disabled", true);
  item.addEventListener("click", () => activate(node));
  item.addEventListener("keydown", (event) => pressKey(event, node));
  follow(item, node, "tree");
  if (shown.length) branch.append(element("div", { class: "members" }, ...shown.map(branchOf)));
  return branch;
}

/** Choose a label, or open or close a category. */
function activate(node) {
  if (node.isLeaf) return form.isAllowed(node) && view.onChoose(node);
  const [isOpening, before] = [hasMore(node), items.get(node).getBoundingClientRect()];
  view.isOpen.set(node, isOpening);
  render();
  log(isOpening ? "tree_expand" : "tree_collapse", { category: node.name });
  const item = focusOn(node);
  byId("viewport").scrollBy(0, item.getBoundingClientRect().top - before.top);
  if (isOpening) bringIntoView(item, item.parentElement);
}

function focusOn(node) {
  for (const [other, item] of items) item.tabIndex = other === node ? 0 : -1;
  items.get(node).focus({ preventScroll: true });
  return items.get(node);
}

function pressKey(event, node) {
  const nodes = [...items.keys()];
  const step = (target) => target && focusOn(target).scrollIntoView({ block: "nearest", inline: "nearest" });
  const action = {
    ArrowDown: () => step(nodes[nodes.indexOf(node) + 1]),
    ArrowUp: () => step(nodes[nodes.indexOf(node) - 1]),
    ArrowRight: () => (hasMore(node) ? activate(node) : step(node.children[0])),
    ArrowLeft: () => (node.isLeaf || hasMore(node) ? step(node.parent) : activate(node)),
    Home: () => step(nodes[0]),
    End: () => step(nodes.at(-1)),
    Enter: () => activate(node),
    " ": () => activate(node),
    "+": () => zoom(1),
    "-": () => zoom(-1),
  }[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
