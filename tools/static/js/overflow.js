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

  // A browser would happily begin a line with the comma after a formula.
  const keepPunctuation = (formula) => {
    const next = formula.nextSibling;
    const marks = next?.nodeType === Node.TEXT_NODE && next.data.match(/^[,.;:?)]+/);
    if (!marks) return;
    next.splitText(marks[0].length);
    const pair = document.createElement("span");
    pair.className = "with-its-punctuation";
    formula.before(pair);
    pair.append(formula, next);
  };

  // As in TeX, a line may break only after a relation or an operation, which MathJax spaces out.
  const groupIntoRuns = (formula) => {
    const math = formula.querySelector("mjx-math");
    if (!math || math.querySelector(".run")) return;
    let run;
    for (const atom of [...math.children]) {
      run ??= math.appendChild(Object.assign(document.createElement("span"), { className: "run" }));
      const ends = atom.matches('mjx-mo:is([space="3"], [space="4"]):has(+ [space])');
      run.append(atom);
      if (ends) run = undefined;
    }
  };

  // All the measuring of each step comes before its changes, so the page is laid out only once.
  const fitFormulas = () => {
    const formulas = [...article.querySelectorAll("span.math")];
    formulas.forEach((formula) => formula.classList.remove("wraps", "scrolls"));
    const tooWide = formulas.filter(
      (formula) => width(formula.closest(".with-its-punctuation") ?? formula) > room(formula),
    );
    tooWide.forEach(groupIntoRuns);
    const unbreakable = tooWide.filter((formula) =>
      [...formula.querySelectorAll(".run")].some((part) => width(part) > room(formula)),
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
    if (!article) return; // the page of search results
    await window.MathJax?.startup?.promise;
    article.querySelectorAll("span.math").forEach(keepPunctuation);
    await document.fonts.ready;
    let known;
    new ResizeObserver(() => {
      if (known !== article.clientWidth) refit();
      known = article.clientWidth;
    }).observe(article);
    article.addEventListener("toggle", refit, true); // what was folded had no width
  });
}
