"""The config's section `figures`: the look of all figures, and a key for each entry of the registry."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field, create_model

from hopcast.config.figure_settings import FigureSettings, Look
from hopcast.config.figures import FIGURES
from hopcast.config.study import Study


class _AllFigures(Look):
    def settings_of(self, name: str) -> FigureSettings:
        """Return a figure's settings, with those of all figures where it has none of its own."""
        own: FigureSettings = getattr(self, name)
        shared = {key: getattr(self, key) for key in Look.model_fields.keys() - own.model_fields_set}
        width_in = own.stated_width_in or self.stated_width_in or FIGURES[name].width_in
        return own.model_copy(update=shared | {"width": None, "width_in": width_in})

    def check(self, studies: Sequence[Study]) -> None:
        """Raise a ValueError if a figure names a target or a network that a study with that figure lacks."""
        for study in studies:
            experiments = {"featured": study.featured_experiment} if study.features_durations else {}
            if study.bounds_comparison:
                experiments["bounds comparison"] = study.experiment(study.bounds_comparison.experiment)
            for name, figure in FIGURES.items():
                if experiment := experiments.get(figure.subject):
                    try:
                        getattr(self, name).check(experiment.targets, study.dataset.network_names)
                    except ValueError as error:
                        raise ValueError(f"figures.{name}: study {study.name} {error}") from None


if TYPE_CHECKING:
    Figures = _AllFigures
else:
    Figures = create_model(
        "Figures",
        __base__=_AllFigures,
        __doc__="The look of all figures, and each by its key. See [figures.md](../docs/figures.md).",
        **{
            name: (each.settings, Field(each.settings(), description=each.caption))
            for name, each in FIGURES.items()
        },
    )
