"""A folder of network files, each with its measurements beside it."""

from pathlib import Path

from hopcast.config.section import check_unique


def measured_files(folder: Path) -> dict[str, list[Path]]:
    """By network, its file and then its measurements. A fault raises a ValueError."""
    paths = sorted(path for path in folder.iterdir() if path.name[0] not in ".~")
    networks = [
        path for path in paths if path.suffix.lower() in (".yaml", ".yml", ".json") and path.is_file()
    ]
    check_unique("network", (path.stem for path in networks))
    files = {path.stem: [path] for path in networks}
    for path in paths:
        if path.is_dir() or path.suffix.lower() in (".csv", ".parquet"):
            if (name := path.name if path.is_dir() else path.stem) in files:
                files[name].append(path)
            elif path.is_file():
                raise ValueError(
                    f"{path} has no network file {name}.yaml beside it. A trace belongs in a subfolder."
                )
    return files
