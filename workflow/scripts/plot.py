from typing import TYPE_CHECKING

from hopcast.base.logs import logged
from hopcast.report.drawing import draw_figure

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    draw_figure(**snakemake.params.drawing, files=dict(snakemake.input), outputs=snakemake.output)
