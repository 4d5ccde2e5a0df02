"""Finds the binary that was installed with this package."""

from pathlib import Path

from ._errors import ProcessError


def binary_path() -> Path:
    """The skillhold binary that was installed with this package. PATH is not searched."""
    # It is slow to import, and a client that is given a binary does not need it.
    from importlib.metadata import distributions

    site = Path(__file__).absolute().parent.parent
    for distribution in distributions(name="skillhold", path=[str(site)]):
        record = distribution.read_text("RECORD") or ""
        for listed in (Path(line.rsplit(",", 2)[0].strip('"')) for line in record.splitlines()):
            if listed.name not in ("skillhold", "skillhold.exe"):
                continue
            # `pip install --target` moves the scripts to here, and leaves their old place in the record.
            for path in (site / listed.parent.name / listed.name, site / listed):
                if path.is_file():
                    return path.resolve()
    raise ProcessError(
        f"the skillhold binary that belongs to the package in {site} is missing",
        "install the package again, or pass the binary's path as `binary`",
    )
