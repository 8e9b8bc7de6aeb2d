"""The comparison of the samplers on a model version, cached on disk for all workers."""

from garage import disk_cache
from garage.bayes.sampling.comparison import MIN_SAMPLE_COUNT, SamplerComparison, compare
from garage.diagnosis.model import Model
from garage.shop.model_versions import Version

CPU_SECONDS = 5


def build_complaint_evidence(model: Model) -> dict[str, str]:
    """Return the evidence of a job that has only the model's first complaint."""
    return {name: model.get_abnormal_states(name)[0] for name in model.complaints[:1]}


def get_comparison(version: Version) -> SamplerComparison:
    """Load the comparison, or compute it if no process has done so yet."""

    def compare_samplers() -> SamplerComparison:
        network, evidence = version.model.network, build_complaint_evidence(version.model)
        # A first run may have to compile the samplers, which must not count against the limit.
        compare(network, evidence, most_samples=MIN_SAMPLE_COUNT)
        return compare(network, evidence, seconds=CPU_SECONDS)

    return disk_cache.load_or_build("samplers", compare_samplers, version.digest.encode())
