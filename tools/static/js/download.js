// A site that was built without its address learns it here, and writes it into the notebook that
// the reader downloads. The notebook can then fetch the library, and its links lead back here.
document.querySelector(".ways-to-run a[download]")?.addEventListener("click", async (click) => {
  const link = click.currentTarget;
  if (!link.href.startsWith("http")) return; // a page opened from a disk cannot read the file
  click.preventDefault();
  const reply = await fetch(link.href);
  if (!reply.ok) return location.assign(link.href);

  const site = new URL("..", link.href).href;
  const notebook = await reply.json();
  const addressed = (line) =>
    line
      .replace(/^SITE = ""$/m, () => `SITE = ${JSON.stringify(site)}`)
      .replace(/\]\(([\w-]+)\.ipynb/g, (_, page) => `](${site}chapters/${page}.html`);
  for (const cell of notebook.cells) cell.source = cell.source.map(addressed);

  const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
  const download = link.pathname.split("/").pop();
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download }).click();
});
