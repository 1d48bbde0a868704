"""Where the book is published, and the branch from which Colab reads it."""

import subprocess
import sys

import pytest

from publishing.edition import COLAB_BRANCH, ROOT, Edition


def test_colab_is_offered_only_with_a_site_and_a_repository_on_github():
    site, github = "https://example.org/", "https://github.com/example/book"
    assert Edition(site=site, repository=github).colab == (
        f"https://colab.research.google.com/github/example/book/blob/{COLAB_BRANCH}/"
    )
    assert "colab" not in Edition(repository=github).tags
    assert "colab" not in Edition(site=site, repository="https://example.org/book").tags


def test_an_address_is_completed_or_refused(monkeypatch):
    monkeypatch.setenv("BOOK_SITE", "https://example.org/book")
    assert Edition.from_environment().site == "https://example.org/book/"
    monkeypatch.setenv("BOOK_SITE", "example.org")
    with pytest.raises(SystemExit, match="BOOK_SITE must begin with https://"):
        Edition.from_environment()


@pytest.mark.skipif(sys.platform == "win32", reason="the workflow's script needs bash")
def test_the_colab_branch_holds_the_newest_notebooks_and_nothing_else(tmp_path):
    def git(*words, cwd=tmp_path / "clone"):
        author = "-c", "user.name=Test", "-c", "user.email=test@example.org"
        return subprocess.check_output(["git", *author, *words], cwd=cwd, text=True)

    git("init", "--quiet", "--bare", "origin", cwd=tmp_path)
    git("clone", "--quiet", "origin", "clone", cwd=tmp_path)
    git("commit", "--quiet", "--allow-empty", "--message", "Begin")
    for name in ("old", "new"):
        (folder := tmp_path / name).mkdir()
        for file in (f"{name}.ipynb", "LICENSE", "library.whl"):
            (folder / file).write_text(name)
        subprocess.run(
            [ROOT / ".ci" / "push-notebooks", folder], cwd=tmp_path / "clone", check=True
        )
    files = git("ls-tree", "--name-only", COLAB_BRANCH, cwd=tmp_path / "origin")
    assert files.split() == ["LICENSE", "new.ipynb"]
    assert git("status", "--porcelain") == ""
