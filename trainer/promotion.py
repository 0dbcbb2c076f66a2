"""The regression check that precedes a promotion: combines accuracy and the effect on tags."""

from dataclasses import dataclass

from genretag.shared.catalog import Catalog
from genretag.shared.catalog.genres import read_taxonomy
from genretag.shared.manifest import ModelVersion
from genretag.shared.progress import ProgressCallback
from genretag.shared.settings import Settings
from genretag.trainer.comparison.accuracy import compare_accuracy
from genretag.trainer.comparison.tag_changes import compare_tags
from genretag.trainer.comparison.version_pair import Verdict, VersionPair


@dataclass
class PromotionCheck:
    """The outcome of the check, and sentences that report each comparison."""

    is_worse: bool
    """Whether the candidate is a regression, or changes many tags with no evidence against one."""
    explanation: str


def check_promotion(
    settings: Settings,
    catalog: Catalog,
    candidate: ModelVersion,
    current: ModelVersion,
    progress: ProgressCallback,
) -> PromotionCheck:
    """Compare the accuracy of `candidate` and `current`, and their tags on a catalog sample."""
    pair = VersionPair(candidate, current, read_taxonomy(catalog), settings, progress)
    findings = [accuracy := compare_accuracy(pair, catalog)]
    if accuracy.verdict is not Verdict.WORSE:
        findings.append(compare_tags(pair, catalog, accuracy.verdict))
    return PromotionCheck(
        findings[-1].verdict is Verdict.WORSE, " ".join(finding.text for finding in findings)
    )
