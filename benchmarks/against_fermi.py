"""MHNet beside the authors' TensorFlow RouteNet-Fermi, on gnnet-2022's samples of 50 nodes.

    against_fermi.py PYTHON FOLDER

PYTHON has TensorFlow 2.15 and networkx. FOLDER holds the package RouteNet_Fermi, from the branch
2022_DataCentricAI of BNN-UPC/GNNetworkingChallenge. Both sides use one thread, and start from ready tensors.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from public_data import mirrored

from hopcast.config.kinds.mhnet import MhNet
from hopcast.formats.bnnet.samples import read_samples
from hopcast.report.mhnet.complexity import as_batch, both_models, cpu_times_s

ROUNDS = 3
METRICS = 3


def main(python: str, folder: str) -> None:
    data = mirrored("gnnet-2022/validation_dataset/50")
    settings = MhNet(kind="mhnet")
    batches = [as_batch(sample.network, settings) for sample in read_samples(data)]
    module = both_models(settings)["mhnet"]
    command = [python, Path(__file__).with_name("fermi_driver.py"), folder, data]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as theirs:
        for _ in range(ROUNDS):
            print(file=theirs.stdin, flush=True)
            fermi_s = METRICS * float(
                next(line for line in theirs.stdout if line.startswith("cpu_s")).split()[1]
            )
            times_s = cpu_times_s(
                {str(i): partial(batch.through, module) for i, batch in enumerate(batches)}, 1
            )
            ours_s = sum(times_s.values()) / len(batches)
            print(f"{ours_s:.3f} s against {fermi_s:.3f} s: {fermi_s / ours_s:.1f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:])
