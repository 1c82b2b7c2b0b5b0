// Small helpers for the document. Text always goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  return svg;
}

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// A menu hangs below its button, or as near to that as fits. A click beside it closes it.
export function openMenu(menu, button) {
  menu.showModal();
  const watcher = new ResizeObserver(() => {
    const { left, bottom } = button.getBoundingClientRect();
    menu.style.left = `${clamp(left, 8, innerWidth - menu.offsetWidth - 8)}px`;
    menu.style.top = `${clamp(bottom + 4, 8, innerHeight - menu.offsetHeight - 8)}px`;
  });
  for (const each of [menu, document.body]) watcher.observe(each);
  menu.onclose = () => watcher.disconnect();
  menu.onclick = ({ target }) => {
    if (target === menu) menu.close();
  };
}
