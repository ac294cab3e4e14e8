"""Installing packages for real, with no index: into a venv that borrows this interpreter's packages."""

import subprocess
import sysconfig
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path


def call(*words, status=0, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


class Installation:
    """A venv in which hylo-bench works, and into which a test can install more."""

    def __init__(self, folder):
        venv.create(folder)
        self.python = folder / "bin" / "python"
        (packages,) = folder.glob("lib/python*/site-packages")
        (packages / "borrowed.pth").write_text(
            f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
        )

    def install(self, requirement):
        call(
            self.python,
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-index",
            "--no-build-isolation",
            requirement,
        )

    def bench(self, *words, **options):
        return call(self.python, "-P", "-m", "hylo.cli", "bench", *words, **options)


def write_wheel(folder, name, version, files, entry_points=""):
    """A wheel of `files`, which maps each path to its content."""
    stem = f"{name.replace('-', '_')}-{version}"
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": entry_points,
    }
    files = files | {f"{stem}.dist-info/{file}": text for file, text in about.items()}
    files[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for member, content in files.items():
            wheel.writestr(member, content)
    return path


def repack(folder, name):
    """A wheel of a package that this interpreter has."""
    installed = distribution(name)
    skipped = ("..", "__pycache__", "tests")
    files = {
        str(file): Path(file.locate()).read_bytes()
        for file in installed.files
        if not any(part in skipped or part.endswith(".dist-info") for part in file.parts)
    }
    return write_wheel(folder, name, installed.version, files)
