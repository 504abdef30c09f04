"""The plan of a study's figures. Each applies if the study has its subject and its inputs."""

from typing import Any

from hopcast.base.errors import HopcastError, did_you_mean
from hopcast.config.figures import FIGURES
from hopcast.config.root import Config
from hopcast.pipeline import paths
from hopcast.pipeline.figure_inputs import FILES, VALUES
from hopcast.pipeline.figure_subjects import SUBJECTS, NotInStudyError, Subject, names_of, needs
from hopcast.pipeline.planned_job import Job, plain


def _choices(name: str, config: Config) -> dict[str, list[str]]:
    """The `experiments` and `models` that the figure's settings choose."""
    settings = dict(getattr(config.figures, name))
    return {key: settings[key] for key in ("experiments", "models") if settings.get(key)}


def _whole_subject(name: str, job: Job) -> Subject:
    figure = FIGURES[name]
    if target := figure.options.get("target"):
        needs(job, any(target in each.targets for each in job.study.experiments), f"the target {target}")
    return SUBJECTS[figure.subject](job)


def _subject(name: str, job: Job) -> Subject:
    subject = _whole_subject(name, job)
    for key, chosen in _choices(name, job.config).items():
        subject = subject.narrowed(key, chosen)
    return subject


def figure_files(name: str, job: Job) -> dict[str, list[str]]:
    subject = _subject(name, job)
    return {key: FILES[key](subject) for key in FIGURES[name].inputs if key not in VALUES}


def figure_modules(name: str, job: Job) -> list[str]:
    return [f"hopcast.report.{FIGURES[name].module}", FIGURES[name].settings.__module__]


def drawing(name: str, job: Job) -> dict[str, Any]:
    """All that `hopcast.report.drawing.drawn` needs but the files."""
    figure = FIGURES[name]
    subject = _subject(name, job)
    return {
        "module": f"hopcast.report.{figure.module}",
        "settings_class": f"{figure.settings.__module__.removeprefix('hopcast.')}.{figure.settings.__name__}",
        "settings": plain(job.config.figures.settings_of(name)),
        "values": {key: VALUES[key](subject) for key in figure.inputs if key in VALUES}
        | dict(figure.options),
    }


def files_beside_png(name: str, config: Config) -> list[str]:
    """The patterns of the figure's other pictures, and of its numbers."""
    endings = [ending for ending in config.figures.settings_of(name).formats if ending != "png"]
    return [paths.figure_file(name, ending) for ending in (*endings, "csv")]


def applies(name: str, job: Job) -> bool:
    try:
        figure_files(name, job)
    except NotInStudyError:
        return False
    return True


def figure_names(job: Job) -> list[str]:
    return [name for name in FIGURES if applies(name, job)]


def picture(name: str, job: Job) -> dict[str, Any]:
    """Return the heading, the caption and the width that a page gives the figure's PNG file."""
    return {
        "heading": _subject(name, job).heading,
        "caption": FIGURES[name].caption,
        "width_in": job.config.figures.settings_of(name).width_in,
    }


def report_figures(job: Job) -> list[dict[str, Any]]:
    return [picture(name, job) for name in figure_names(job)]


def check_choices(config: Config) -> None:
    """Refuse a chosen model or experiment that its figure shows in no study, if some study has the figure."""
    for name in FIGURES:
        for key, chosen in _choices(name, config).items():
            offered: set[str] = set()
            shown: set[str] = set()
            for job in Job(config).each_study():
                try:
                    offered.update(*(names_of(pair)[key] for pair in _whole_subject(name, job).shown))
                except NotInStudyError:
                    continue
                if applies(name, job):
                    shown.update(*(names_of(pair)[key] for pair in _subject(name, job).shown))
            for stray in (each for each in chosen if offered and each not in shown):
                hint = "" if stray in offered else f" ({did_you_mean(stray, sorted(offered))})"
                raise HopcastError(f"figures.{name}.{key}: in no study can this figure show {stray}{hint}")
