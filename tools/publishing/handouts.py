"""The decks and the sheets together, as the files that a site offers."""

import os
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from publishing.catalogue import Catalogue
from publishing.edition import Edition
from publishing.sheets import Sheets, weeks
from publishing.slides import deck, outlined_pages
from publishing.typesetting import Document, DoesNotFit, typeset


def kinds_of_sheet(edition: Edition) -> list[str]:
    return ["problems"] if edition.student else ["problems", "solutions"]


def sheets(catalogue: Catalogue, edition: Edition) -> dict[str, list[Document]]:
    """By their kind."""
    writer = Sheets(catalogue)
    writers = {"problems": writer.problems, "solutions": writer.solutions}
    return {kind: list(map(writers[kind], weeks())) for kind in kinds_of_sheet(edition)}


def documents(catalogue: Catalogue, edition: Edition) -> dict[str, list[Document]]:
    """By their folders in the archive."""
    decks = [deck(page, catalogue) for page in outlined_pages()]
    return {"slides": decks, **sheets(catalogue, edition)}


def typeset_all(chosen: list[Document]) -> dict[str, bytes]:
    """Each one's PDF, by its name. All that does not fit is reported at once."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {document.name: pool.submit(typeset, document) for document in chosen}
    if faults := [
        error for run in runs.values() if isinstance(error := run.exception(), DoesNotFit)
    ]:
        raise DoesNotFit("\n".join(map(str, faults)))
    return {name: run.result().read_bytes() for name, run in runs.items()}


def files(folders: dict[str, list[Document]], edition: Edition) -> dict[str, bytes]:
    """Each PDF, each deck's source, and one archive of all the PDFs and sources."""
    pdfs = typeset_all([document for folder in folders.values() for document in folder])
    offered = {f"{name}.pdf": pdf for name, pdf in pdfs.items()}
    offered |= {f"{d.name}.zip": _zipped(d.name, d.sources) for d in folders["slides"]}
    everything = {}
    for folder, members in folders.items():
        for document in members:
            everything[f"{folder}/{document.name}.pdf"] = pdfs[document.name]
            everything |= {f"{folder}/source/{x}": data for x, data in document.sources.items()}
    archive = edition.handouts_archive
    return offered | {archive: _zipped(archive.removesuffix(".zip"), everything)}


def _zipped(folder: str, contents: dict[str, bytes]) -> bytes:
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(f"{folder}/{name}", content)
    return packed.getvalue()
