"""Detects network file systems, on which SQLite's WAL mode can corrupt a database."""

from pathlib import Path

import psutil

NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs"}
    | {"beegfs", "ceph", "ceph-fuse", "glusterfs", "gpfs", "lustre", "juicefs"}
    | {"sshfs", "rclone", "s3fs", "gcsfuse", "blobfuse", "blobfuse2", "mountpoint-s3"}
)


def find_network_file_system(path: Path) -> str | None:
    """Return the type of the file system of `path`, which need not exist, if it is remote."""
    # Of several mounts on one directory, the last is visible.
    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    path = path.resolve()
    file_system = next((types[parent] for parent in (path, *path.parents) if parent in types), "")
    return file_system if file_system.removeprefix("fuse.") in NETWORK_FILE_SYSTEMS else None
