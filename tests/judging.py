"""Small network files, and their verdicts from simulations that only judge, which is quickest."""

import numpy as np
import pandas as pd
import yaml

from hopcast import api
from hopcast.answers.answer import Basis
from hopcast.answers.judge import Verdict
from hopcast.formats.readers import read_cases
from hopcast.predict.assessment import assess
from hopcast.predict.models import plain_model
from hopcast.predict.simulation.simulator import Simulator

MEETS = "meets in simulation"


def written(folder, links, flows, link_keys=None, **keys):
    """`links` are like "a-b", each with its own keys. At 1 Gbit/s, the usual packet takes 10 us."""
    defaults = {
        "link": {"rate": "1 Gbit/s", "framing": "none"} | (link_keys or {}),
        "flow": {"packet_size": "1250 B"},
    }
    content = {
        "defaults": defaults,
        "links": [{"nodes": ends.split("-")} | own for ends, own in links.items()],
        "flows": [{"name": name} | own for name, own in flows.items()],
    }
    (folder / "n.yaml").write_text(yaml.safe_dump(content | keys))
    return folder / "n.yaml"


def case_of(path):
    (case,) = read_cases(path)
    return case


def judged(path, most_work=1e7):
    """Return a row for each flow."""
    case = case_of(path)
    model = plain_model(case, Simulator(0, most_work=most_work, only_judges=True))
    assessment = assess(model, case.network, np.array([bool(flow.slo) for flow in case.network.flows]))
    verdicts = assessment.verdicts
    columns = {
        "verdict": [Verdict(each).text for each in verdicts.verdicts],
        "basis": [Basis(each).text for each in verdicts.bases],
        "reason": verdicts.reasons,
        "remarks": ["; ".join(each) for each in assessment.prediction.remarks],
    }
    return pd.DataFrame(columns, [flow.name for flow in case.network.flows])


def planned(path, **options):
    """Return the table of links, and each break's cause by its failure and its flow."""
    table = api.plan(path, breaks=path.with_name("breaks.csv"), **options)
    breaks = pd.read_csv(path.with_name("breaks.csv"), keep_default_na=False)
    return table, {(row.failure, row.flow): row.cause for row in breaks.itertuples()}
