import subprocess
import sys

import pytest

import environment


@pytest.mark.parametrize("minor", [10, 15])
def test_a_python_without_wheels_is_refused_with_a_remedy(minor):
    with pytest.raises(SystemExit, match=rf"3\.11 to 3\.14, and this is 3\.{minor}\. .*PYTHON="):
        environment.require_supported((3, minor))
    environment.require_supported((3, 11))
    environment.require_supported((3, 14))


@pytest.mark.skipif(sys.platform == "win32", reason="the other interpreter is a shell script")
def test_the_environment_is_cleared_only_when_its_interpreter_changes(tmp_path):
    folder = tmp_path / ".venv"
    environment.create(folder)
    (package := folder / "compiled-package").touch()
    environment.create(folder)
    assert package.exists()

    python = environment.interpreter(folder)
    python.unlink()
    python.write_text("#!/bin/sh\necho 3.12.1 /elsewhere\n")
    python.chmod(0o755)
    environment.create(folder)
    assert not package.exists()
    assert subprocess.check_output([python, "-m", "pip", "--version"], text=True).startswith("pip")


def test_a_failed_installation_is_tried_again(tmp_path):
    folder, requirements = tmp_path / ".venv", tmp_path / "requirements.txt"
    environment.create(folder)
    requirements.write_text("./no-such-folder")
    for _ in range(2):
        with pytest.raises(SystemExit, match="installation failed"):
            environment.install(folder, requirements)
