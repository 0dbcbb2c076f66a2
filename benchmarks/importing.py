"""Imports 100,000 songs from each kind of source, through the command line.

python -m benchmarks.importing TRACKS [tables] [directory] [sql]

Each row has 1,000 characters of lyrics and the path of a real file. The directory contains tagged
MP3s of 0.1 s; one in ten has a sidecar lyrics file.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import mediafile
import numpy as np
import openpyxl
import psycopg
import pyarrow.parquet

from benchmarks.common import load_songs, measure_command, print_machine_info, print_row
from genretag.shared.sample.generate import write_audio
from harness.deployment import Deployment, write_table
from harness.servers import Postgres

SONG_COUNT = 100_000


def generate_rows(tracks):
    for index in range(SONG_COUNT):
        song = tracks[index % len(tracks)]
        yield {
            "id": f"{index:07}",
            "audio": song.audio.location,
            "artist": f"ศิลปิน {index // 10}",
            "genres": ("Forró", "ลูกทุ่ง;Pop", "")[index % 3],
            "lyrics": f"{index} {song.lyrics:.1000}",
        }


def write_tables(directory, rows):
    write_table(directory / "songs.csv", rows)
    (directory / "songs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), directory / "songs.parquet")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for cells in (rows[0].keys(), *(row.values() for row in rows)):
        sheet.append(list(cells))
    workbook.save(directory / "songs.xlsx")
    return sorted(directory.glob("songs.*"))


def write_music_directory(directory, lyrics):
    template_path = write_audio(directory / "one.mp3", np.zeros(2205, np.float32))
    tags = mediafile.MediaFile(template_path)
    tags.update({"artist": "สายฝน", "title": "Canção", "genre": "Pop"})
    tags.save()
    for index in range(SONG_COUNT):
        album = directory / "music" / f"artist {index // 100}" / f"album {index // 10}"
        if index % 10 == 0:
            album.mkdir(parents=True)
            first_track = shutil.copy(template_path, album / f"{index}.mp3")
            (album / f"{index}.lrc").write_text(lyrics)
        else:
            os.link(first_track, album / f"{index}.mp3")
    return directory / "music"


def report_import(label, deployment, *arguments):
    os.sync()  # flush the input, so that its writes are not timed
    seconds, megabytes = measure_command(deployment, *arguments)
    assert deployment.read_status()["songs"] == SONG_COUNT
    print_row(label, f"{seconds:.1f} s", f"{megabytes:.0f} MB")


def measure_table_imports(directory, postgres, rows):
    for table in write_tables(directory, rows):
        report_import(table.suffix[1:], Deployment(directory / table.suffix), "import", table)
    deployment = Deployment(directory / "postgres", catalog_url=postgres.create_database())
    report_import("csv, into PostgreSQL", deployment, "import", directory / "songs.csv")


def measure_directory_scans(directory, _, rows):
    music = write_music_directory(directory, rows[0]["lyrics"])
    deployment = Deployment(directory / "directory")
    report_import("A directory, first scan", deployment, "import", music)
    report_import("The same, unchanged", deployment, "import", music)


def measure_table_syncs(directory, postgres, rows):
    url = postgres.create_database()
    with (
        psycopg.connect(url, autocommit=True) as connection,
        Deployment(directory / "sql", catalog_url=url) as deployment,
    ):
        connection.execute(
            f"CREATE TABLE t ({' text, '.join(rows[0])} text, auto text, PRIMARY KEY (id))"
        )
        with connection.cursor().copy(f"COPY t ({', '.join(rows[0])}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(list(row.values()))
        report_import(
            "A PostgreSQL table, first sync", deployment, "sources", "add", "t", "--table", "t"
        )
        report_import("The same, unchanged", deployment, "sources", "sync")
        report_import("The same, writing back", deployment, "sources", "write-back", "t", "auto")
        assert (
            connection.execute("SELECT count(auto) FROM t").fetchone()[0] == 2 * SONG_COUNT // 3 + 1
        )


PARTS = {
    "tables": measure_table_imports,
    "directory": measure_directory_scans,
    "sql": measure_table_syncs,
}


def main(tracks, *parts):
    print_machine_info()
    rows = list(generate_rows(load_songs(tracks)))
    with tempfile.TemporaryDirectory() as temporary_directory, Postgres() as postgres:
        for part in parts or PARTS:
            PARTS[part](Path(temporary_directory), postgres, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
