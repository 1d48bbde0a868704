"""No command may replace or remove a reader's work."""

from clean import clean
from publishing.delivery import deliver, files_in


def test_only_untouched_files_are_renewed_or_withdrawn(tmp_path):
    deliver(dict.fromkeys(["renewed", "edited", "withdrawn", "edited-old"], b"old"), tmp_path)
    for name in ("edited", "edited-old", "namesake", "added"):
        (tmp_path / name).write_bytes(b"mine")
    new = dict.fromkeys(["renewed", "edited", "namesake", "folder/new"], b"new")
    for _ in range(2):  # a file that was kept is not then taken for ours
        assert deliver(new, tmp_path) == ["edited", "namesake"]
        assert files_in(tmp_path) == new | dict.fromkeys(
            ["edited", "edited-old", "namesake", "added"], b"mine"
        )


def test_a_file_moved_aside_comes_afresh(tmp_path):
    deliver({"chapter": b"old"}, tmp_path)
    (tmp_path / "chapter").write_bytes(b"mine")
    (tmp_path / "chapter").rename(tmp_path / "answers")
    assert deliver({"chapter": b"new"}, tmp_path) == []
    assert files_in(tmp_path) == {"chapter": b"new", "answers": b"mine"}


def built(folder):
    deliver(dict.fromkeys(["a.ipynb", "b.ipynb"], b"built"), folder / "html" / "notebooks")
    for name in ("html/chapters/a.html", "html/index.html", "latex/book.tex"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"built")
    return folder


def test_cleaning_removes_a_whole_build(tmp_path):
    clean(built(tmp_path / "_build"))
    assert not list(tmp_path.iterdir())


def test_cleaning_spares_what_a_reader_saved_in_the_build(tmp_path):
    build = built(tmp_path / "_build")
    saved = ["html/notebooks/a.ipynb", "html/notebooks/data.csv", "homework/c.ipynb"]
    for name in saved:
        (build / name).parent.mkdir(exist_ok=True)
        (build / name).write_bytes(b"mine")
    for _ in range(2):
        clean(build)
        assert files_in(build) == dict.fromkeys(saved, b"mine")
