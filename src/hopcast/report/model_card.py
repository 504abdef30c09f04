"""A model's card, as Markdown."""

from hopcast.base.files import StrPath, atomic
from hopcast.config.simulate import BuiltinSimulation
from hopcast.tables.statistics import short_name
from hopcast.trained.extent import QUANTITIES
from hopcast.trained.model_file import ModelHeader


def write_card(header: ModelHeader, path: StrPath) -> None:
    card = header.card
    assert card and header.recipe
    simulation = header.recipe.simulation
    facts = {
        "speaks for": card.equipment,
        "kind": f"`{header.settings.kind}`",
        "predicts": ", ".join(map(short_name, header.targets)),
        "learnt from": f"{card.networks} networks. Labels: {header.sources['labels']}",
        "started from": header.sources.get("pretraining", ""),
        "its simulation": f"{simulation.duration_s:g} s, built in"
        if isinstance(simulation, BuiltinSimulation)
        else "",
        "too few packets for": ", ".join(map(short_name, card.unsupported)),
        "credit": card.credit,
    }
    ranges = {QUANTITIES[name][0]: card.extent.described(name) for name in card.extent.limits}
    ranges |= {"traffic": ", ".join(card.extent.traffic), "schedulers": ", ".join(card.schedulers)}
    ranges["gamma shape (1 is Poisson)"] = "{:.3g} to {:.3g}".format(*card.extent.gamma_shapes)
    lines = [f"# Model `{card.name}`", "", "| | |", "|---|---|"]
    lines += [f"| {key} | {_cell(value)} |" for key, value in facts.items() if value]
    lines += [
        "",
        "## Error on held-out networks",
        "",
        "In percent; the loss has its mean absolute error in points.",
        "",
    ]
    lines += [
        "| experiment | target | networks | seeds | mean | median | best baseline | clearly better |",
        "|---" * 8 + "|",
    ]
    for score in card.scores:
        median = "" if score.median_error is None else f"{score.median_error:.1f}"
        cells = [score.experiment, short_name(score.target), score.networks, score.seeds or ""]
        cells += [
            f"{score.error:.3g}",
            median,
            f"{score.baseline}: {score.baseline_error:.3g}",
            "yes" if score.beats_baseline else "**no**",
        ]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    lines += ["", "A model is clearly better if the 95% interval of its gap to the baseline lies below zero."]
    if any(score.seeds == 1 for score in card.scores):
        lines.append("With one seed, that interval leaves out the training's own variance.")
    lines += ["", "## Range", "", "Outside it, `hopcast predict` never says that a flow meets its SLO.", ""]
    lines += [
        "| input | seen in training |",
        "|---|---|",
        *(f"| {key} | {value} |" for key, value in ranges.items()),
    ]
    with atomic(path) as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _cell(text: str) -> str:
    return " ".join(text.replace("|", "\\|").replace("<", "&lt;").split())
