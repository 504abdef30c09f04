"""Where a model that is given by name or by path lies."""

from pathlib import Path

SHIPPED = ("hvnet", "mhnet")
SIMULATION = "simulation"


def model_path(name_or_path: str, folder: Path = Path()) -> Path:
    if name_or_path.lower() in SHIPPED:
        return Path(__file__).parent.with_name("shipped") / f"{name_or_path.lower()}.safetensors"
    return folder / Path(name_or_path).expanduser()
