"""Imports 100,000 tracks of iTunes and of Rekordbox XML, through the command line.

python -m benchmarks.libraries [TRACK_COUNT]

Each track has about as many keys as the real programs write, and is in one playlist.
"""

import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from benchmarks.common import measure_command, print_machine_info, print_row
from harness.deployment import Deployment

NUMERIC_KEYS = (
    "Size, Total Time, Disc Number, Disc Count, Track Number, Track Count, Year, Bit Rate, "
    "Sample Rate, Play Count, Play Date, Rating, Artwork Count, File Folder Count"
).split(", ")


def build_track(index):
    return {
        "Name": f"Canção {index}",
        "Artist": f"ศิลปิน {index // 100} & Banda",
        "Album": f"Álbum {index // 10}",
        "Genre": ("Forró", "ลูกทุ่ง; Pop", "")[index % 3],
        "Kind": "MPEG audio file",
        "Composer": f"Composer {index // 50}",
        "Comments": "Ripped from the original disc",
        "Persistent ID": f"{index:016X}",
        "Location": f"file://localhost/C:/Music/Artist%20{index // 100}/{index}.mp3",
    } | dict.fromkeys(NUMERIC_KEYS, str(index))


def write_itunes_library(file, track_count):
    file.write('<plist version="1.0">\n<dict>\n\t<key>Tracks</key>\n\t<dict>\n')
    for index in range(track_count):
        file.write(f"\t\t<key>{index}</key>\n\t\t<dict>\n")
        for key, value in {"Track ID": str(index), **build_track(index)}.items():
            tag = "integer" if value.isdigit() else "string"
            file.write(f"\t\t\t<key>{key}</key><{tag}>{escape(value)}</{tag}>\n")
        file.write("\t\t</dict>\n")
    file.write("</dict><key>Playlists</key><array><dict><key>Playlist Items</key><array>\n")
    for index in range(track_count):
        file.write(f"<dict><key>Track ID</key><integer>{index}</integer></dict>\n")
    file.write("</array></dict></array></dict></plist>\n")


def write_rekordbox_library(file, track_count):
    file.write('<DJ_PLAYLISTS Version="1.0.0"><COLLECTION>\n')
    for index in range(track_count):
        track = build_track(index).items()
        attributes = " ".join(f"{key.replace(' ', '')}={quoteattr(value)}" for key, value in track)
        file.write(f'<TRACK TrackID="{index}" {attributes}><TEMPO Bpm="120.00"/></TRACK>\n')
    file.write('</COLLECTION><PLAYLISTS><NODE Name="All">\n')
    file.writelines(f'<TRACK Key="{index}"/>\n' for index in range(track_count))
    file.write("</NODE></PLAYLISTS></DJ_PLAYLISTS>\n")


WRITERS = {"iTunes": write_itunes_library, "Rekordbox": write_rekordbox_library}


def main(track_count=100_000):
    print_machine_info()
    with tempfile.TemporaryDirectory() as directory:
        for name, write_library in WRITERS.items():
            path, deployment = Path(directory, f"{name}.xml"), Deployment(Path(directory, name))
            with path.open("w", encoding="utf-8") as file:
                write_library(file, track_count)
            seconds, megabytes = measure_command(deployment, "import", path)
            assert deployment.read_status()["songs"] == track_count
            label = f"{name} XML, {path.stat().st_size / 1e6:.0f} MB"
            print_row(label, f"{seconds:.1f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
