// A click on a figure, or on the button in its caption, shows it large.
{
  const view = Object.assign(document.createElement("dialog"), { className: "enlarged" });
  view.setAttribute("aria-label", "Enlarged figure");
  view.innerHTML =
    '<form method="dialog"><span class="scroll-hint">scroll for more →</span>' +
    "<button>Close</button></form>";
  view.addEventListener("click", () => view.close());
  document.body.append(view);

  const enlarge = (figure) => {
    // Of a slider's frames, the one that is showing.
    const { src, alt } = [...figure.querySelectorAll("img")].find((image) => image.offsetParent);
    view.querySelector("img")?.remove();
    view.append(Object.assign(new Image(), { src, alt }));
    view.showModal();
    view.scrollTo(0, 0);
  };

  for (const figure of document.querySelectorAll(".cell_output figure")) {
    const button = Object.assign(document.createElement("button"), {
      className: "enlarge",
      textContent: "Enlarge",
    });
    figure.querySelector(".caption-text").after(button);
    figure.addEventListener("click", ({ target }) => {
      if (target === button || target.matches("img")) enlarge(figure);
    });
  }
}
