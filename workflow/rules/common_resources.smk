# What jobs ask a cluster for. benchmarks/resources.py sets the amounts beside what the jobs of a run took.

# Local jobs take this machine's GPU in turn. A limit on `gpu` itself would hold back a cluster's jobs too.
workflow.global_resources.setdefault("local_gpu", 1)


def growing(amount):
    """Twice as much on each retry."""

    def on_attempt(wildcards, attempt):
        return amount * 2 ** (attempt - 1)

    return on_attempt


def memory_for_predictions(wildcards, input, attempt):
    """In a frame, with its copies, they take about 32 times as much as in their files."""
    return growing(1000 + round(50 * input.size_mb))(wildcards, attempt)


def training_minutes(wildcards, attempt):
    """A network takes MHNet about 0.05 s. This allows for 0.15 s, and for reading shards."""
    model = model_of(wildcards)
    shown = isinstance(model, NeuralSettings) and model.epochs * (model.networks_per_epoch or 0)
    return growing(60 + shown // 400)(wildcards, attempt)


def training_gpus(wildcards):
    return 1 if training_device(wildcards) == "cuda" else None


def local_gpus(wildcards):
    return training_gpus(wildcards) if workflow.local_exec else None


def baseline_group(wildcards):
    """A baseline's fit takes a second, so all its folds and its predictions are one cluster job."""
    return None if isinstance(model_of(wildcards), NeuralSettings) else "baseline"
