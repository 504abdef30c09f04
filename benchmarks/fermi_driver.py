"""For against_fermi.py: after each line of input, the CPU time that RouteNet-Fermi takes for one sample."""

import sys
import time

import tensorflow as tf


def main(folder: str, data: str) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    sys.path.insert(0, folder)
    from RouteNet_Fermi.data_generator import input_fn
    from RouteNet_Fermi.model import RouteNet_Fermi

    dataset = input_fn(data)
    model = RouteNet_Fermi()
    samples = [inputs for inputs, _ in dataset]
    predict = tf.function(model, input_signature=[dataset.element_spec[0]])
    for sample in samples[:2]:
        predict(sample)
    for _ in sys.stdin:
        start = time.process_time()
        for sample in samples:
            predict(sample).numpy()
        print("cpu_s", (time.process_time() - start) / len(samples), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
