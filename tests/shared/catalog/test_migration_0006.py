"""The migration of a released catalog to raw scores and review priorities."""

import pytest
from sqlalchemy import select

from genretag.shared.catalog import Catalog, schema
from genretag.shared.catalog.context import refresh_context
from genretag.shared.catalog.results import read_results
from genretag.shared.postprocessing.thresholds import compute_uncertainty
from tests.released.restore import restore_catalog


def test_released_results_keep_their_scores_and_get_a_priority(catalog_url):
    restore_catalog(catalog_url)
    with Catalog(catalog_url) as catalog:
        assert refresh_context(catalog) == 0
        priorities = catalog.fetch_mapping(select(*schema.results.c["song", "review_priority"]))
        results = {number: next(read_results(catalog, numbers=[number])) for number in priorities}
    assert any(result.scores for result in results.values())
    for number, result in results.items():
        assert (result.raw_scores, result.context) == (result.scores, None)
        if result.scores:
            assert priorities[number] == pytest.approx(compute_uncertainty(result.scores.values()))
        elif result.status != "pending":
            is_unscorable = result.reason_code in ("unknown_words", "no_input")
            assert priorities[number] == (1 if is_unscorable else None)
