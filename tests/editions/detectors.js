// Each is given the page's article, and returns a list of the faults of one kind.
({
  prose: (article) => {
    const copy = article.cloneNode(true);
    copy.querySelectorAll("pre, code, .sig, mjx-container, script").forEach((e) => e.remove());
    return [copy.textContent];
  },

  // Every piece of a formula, and every cell of a table, is in the column or in a box that scrolls.
  cutOff: (article) => {
    const edge = article.getBoundingClientRect().right;
    const reachable = (piece) => {
      for (let box = piece.parentElement; box !== article; box = box.parentElement) {
        const style = getComputedStyle(box);
        if (style.overflowX === "visible" || style.display === "inline") continue;
        const { left, right } = box.getBoundingClientRect();
        const place = piece.getBoundingClientRect();
        if (place.left + box.scrollLeft < left - 2) return false;
        if (style.overflowX === "auto") return right <= edge + 1;
        if (place.right > right + 1) return false;
      }
      return piece.getBoundingClientRect().right <= edge + 1;
    };
    return [...article.querySelectorAll("mjx-math > *, td")]
      .filter((piece) => piece.checkVisibility() && !reachable(piece))
      .map((piece) => piece.closest("p, div").textContent.slice(0, 60));
  },

  scrollsUnannounced: (article) =>
    [...article.querySelectorAll("div, span, p, pre, table, mjx-container")]
      .filter((box) => box.scrollWidth > box.clientWidth + 2 && box.checkVisibility())
      .filter((box) => ["auto", "scroll"].includes(getComputedStyle(box).overflowX))
      .filter((box) => {
        const whole = box.closest("div.math") ?? box;
        const hint = whole[box.querySelector("table") ? "previousSibling" : "nextSibling"];
        return !(hint?.textContent.includes("scroll") && hint.checkVisibility() && !box.tabIndex);
      })
      .map((box) => box.outerHTML.slice(0, 80) + box.textContent.slice(0, 60)),

  // In dark mode a figure keeps its true colours, and nothing else has a light background.
  greySlabs: (article) =>
    [...article.querySelectorAll("div, p, pre, figure, details, table, tr, figure img")]
      .filter((element) => {
        const { backgroundColor, filter } = getComputedStyle(element);
        if (element.matches("img")) {
          const loaded = element.naturalWidth || element.loading === "lazy";
          return !loaded || backgroundColor !== "rgb(255, 255, 255)" || filter !== "none";
        }
        const [red, green, blue, alpha = 1] = backgroundColor.match(/[\d.]+/g).map(Number);
        return (alpha * (red + green + blue)) / 3 > 45;
      })
      .map((element) => element.outerHTML.slice(0, 80)),

  icons: (article) =>
    [...article.querySelectorAll(".admonition-title")]
      .filter((title) => getComputedStyle(title, "::after").content !== "none")
      .map((title) => title.textContent),
});
