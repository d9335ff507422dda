/** In the page: each piece of text that is cut off, spills from its box, lies over another or is too small to read. */
export function layoutFaults() {
  const { document, getComputedStyle, innerWidth, NodeFilter } = globalThis;
  const faults = new Set();
  const pieces = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode());) {
    const element = node.parentElement;
    if (!node.data.trim() || !element.checkVisibility({ visibilityProperty: true })) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    const text = node.data.slice(0, 30);
    const formula = element.closest('math');
    if (!formula && parseFloat(getComputedStyle(element).fontSize) < 11) faults.add(`tiny: ${text}`);
    const scroller = element.closest('.scroll');
    const box = element.closest('.scroll, th, td, .tiles > div, .sides > div, .settings > div, figure, body');
    const { left, top, bottom, width } = box.getBoundingClientRect();
    const right = left + (box === scroller ? box.scrollWidth : width);
    // Spaces at the end of a line hang past it unseen.
    const slack = getComputedStyle(element).whiteSpace === 'pre-wrap' ? 10 : 1.5;
    for (const rect of range.getClientRects()) {
      // A line's box is taller than its letters.
      const [high, low] = [rect.top + rect.height / 4, rect.bottom - rect.height / 4];
      if (rect.left < left - 1.5 || rect.right > right + slack || high < top || low > bottom)
        faults.add(`cut: ${text}`);
      pieces.push({ text, node, formula, scroller, left: rect.left, right: rect.right, high, low });
    }
  }
  pieces.sort((a, b) => a.high - b.high);
  pieces.forEach((a, index) => {
    for (let next = index + 1; pieces[next]?.high < a.low; next++) {
      const b = pieces[next];
      if (a.node === b.node || a.scroller !== b.scroller || (a.formula && a.formula === b.formula)) continue;
      if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1) faults.add(`overlap: ${a.text} | ${b.text}`);
    }
  });
  // Only a formula may need scrolling on a phone.
  for (const table of innerWidth <= 640 ? document.querySelectorAll('table') : []) {
    const { scrollWidth, clientWidth } = table.parentElement;
    if (scrollWidth > clientWidth) faults.add(`out of sight: ${table.parentElement.ariaLabel}`);
  }
  return [...faults];
}
