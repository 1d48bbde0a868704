// Nothing on a narrow screen may look complete when it is not. A formula within a sentence wraps;
// whatever must scroll says so, and can be reached from the keyboard.
{
  const article = document.querySelector(".bd-article");
  const SCROLLERS = "div.math mjx-container, span.math.scrolls, .pst-scrollable-table-container, pre";
  const hints = new Map();

  const width = (element) => element.getBoundingClientRect().width;
  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;

  const room = (formula) => {
    let block = formula.parentElement;
    while (getComputedStyle(block).display === "inline") block = block.parentElement;
    return block.clientWidth;
  };

  // All the measuring of each step comes before its changes, so the page is laid out only once.
  const fitFormulas = () => {
    const formulas = [...article.querySelectorAll("span.math")];
    formulas.forEach((formula) => formula.classList.remove("wraps", "scrolls"));
    const tooWide = formulas.filter((formula) => width(formula) > room(formula));
    const unbreakable = tooWide.filter((formula) =>
      [...formula.querySelectorAll("mjx-math > *")].some((part) => width(part) > room(formula)),
    );
    for (const formula of tooWide) {
      formula.classList.add(unbreakable.includes(formula) ? "scrolls" : "wraps");
    }
  };

  const point = (box) => {
    const more = box.scrollLeft + box.clientWidth < box.scrollWidth - 1;
    box.classList.toggle("more-to-the-right", more);
    hints.get(box).textContent = more ? "scroll for more →" : "← scroll back";
  };

  const markScrollers = () => {
    const wide = [...article.querySelectorAll(SCROLLERS)].filter(overflows);
    for (const [box, hint] of hints) {
      if (wide.includes(box)) continue;
      hint.remove();
      hints.delete(box);
      box.classList.remove("more-to-the-right");
      box.onscroll = null;
    }
    for (const box of wide.filter((box) => !hints.has(box))) {
      const hint = Object.assign(document.createElement("span"), { className: "scroll-hint" });
      hint.setAttribute("aria-hidden", "true");
      if (box.querySelector("table")) box.before(hint);
      else (box.closest("div.math") ?? box).after(hint);
      hints.set(box, hint);
      box.tabIndex = 0;
      box.onscroll = () => point(box);
    }
    wide.forEach(point);
  };

  let pending;
  const refit = () => {
    cancelAnimationFrame(pending);
    pending = requestAnimationFrame(() => {
      fitFormulas();
      markScrollers();
    });
  };

  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
    let known;
    new ResizeObserver(() => {
      if (known !== article.clientWidth) refit();
      known = article.clientWidth;
    }).observe(article);
    article.addEventListener("toggle", refit, true); // what was folded had no width
  });
}
