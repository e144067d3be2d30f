// The texts of a page that a reader cannot see whole without scrolling sideways, each with the reason.
() => {
  const SLACK = 1.5; // pixels, for rounding
  const found = new Set();
  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) found.add("the page scrolls sideways");

  const fault = (rect, element) => {
    let reason = rect.left < -SLACK || rect.right > width + SLACK ? "leaves the window" : null;
    let scrolls = false; // up and down, which hides nothing
    for (let box = element; box !== document.body; box = box.parentElement) {
      const style = getComputedStyle(box), edges = box.getBoundingClientRect();
      const clips = style.overflowX !== "visible";
      if (clips && edges.width <= 1) return null; // for screen readers alone
      scrolls ||= ["auto", "scroll"].includes(style.overflowY);
      const beside = rect.left < edges.left - SLACK || rect.right > edges.right + SLACK;
      const beyond = rect.top < edges.top - 2 * SLACK || rect.bottom > edges.bottom + 2 * SLACK;
      if (clips && (beside || (beyond && !scrolls))) reason ??= `is cut off by its ${box.localName}`;
      if (beside && box.matches("td, th, button, section")) reason ??= `spills out of its ${box.localName}`;
    }
    return reason;
  };

  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    const { data, parentElement } = texts.currentNode;
    if (!data.trim() || !parentElement.checkVisibility({ visibilityProperty: true })) continue;
    range.selectNodeContents(texts.currentNode);
    const rect = range.getBoundingClientRect();
    const reason = rect.width && fault(rect, parentElement);
    if (reason) found.add(`"${data.trim().slice(0, 40)}" ${reason}`);
  }
  return [...found];
}
