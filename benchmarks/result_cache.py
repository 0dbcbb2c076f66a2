"""Caches the results of the accuracy benchmarks on disk, so that an interrupted run resumes."""

import argparse
import json
import logging
import re
from pathlib import Path

from benchmarks.common import load_songs
from genretag.shared.settings import Settings

DATASETS = ("songs", "allmusic", "emotify", "lyrics-th", "lyrics-pt", "lyrics-en")


class ResultCache:
    def __init__(self, description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="contains a directory for each dataset")
        parser.add_argument("work", type=Path, help="the cache of results and features")
        parser.add_argument(
            "--only", default="", help="compute only the results that match this regex"
        )
        arguments = parser.parse_args()
        self.data_directory, self._name_pattern = arguments.data, arguments.only
        self.settings = Settings(home=arguments.work / "home", catalog_url="", models_url="")
        self._results_directory = arguments.work / "cells"
        self._results_directory.mkdir(parents=True, exist_ok=True)
        logging.basicConfig(format="%(asctime)s %(message)s")

    def load_split(self, dataset_name, split):
        return load_songs(self.data_directory / dataset_name / f"{split}.csv")

    def get_or_compute(self, name, compute_result, *arguments):
        """Return the result cached as `name`, or else cache `compute_result(*arguments)`.

        Returns None if it is not cached and `--only` excludes `name`.
        """
        if self.get_result(name) is None and re.search(self._name_pattern, name):
            logging.warning("Computing %s", name)
            (self._results_directory / f"{name}.json").write_text(
                json.dumps(compute_result(*arguments))
            )
        return self.get_result(name)

    def get_result(self, name):
        path = self._results_directory / f"{name}.json"
        return json.loads(path.read_text()) if path.exists() else None
