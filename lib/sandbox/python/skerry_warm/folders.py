"""A cell's folders: private copies of those that the parents have."""
from __future__ import annotations

import os
import stat
from typing import Iterator

from . import kernel

PAGE = 4096
FLAGS = kernel.NO_SUID | kernel.NO_DEVICES


def entries_of(folder: str) -> Iterator[tuple[str, os.stat_result, bool]]:
    """Each path below a folder, and whether it is mounted there. A folder comes before what it holds."""
    device = os.stat(folder).st_dev
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        stats = os.lstat(path)
        # An overlay gives its files the devices of its layers.
        is_mount = stats.st_dev != device and not stat.S_ISLNK(stats.st_mode) and bool(os.statvfs(path).f_flag & os.ST_RDONLY)
        yield path, stats, is_mount
        if stat.S_ISDIR(stats.st_mode) and not is_mount:
            yield from entries_of(path)


class Original:
    def __init__(self, folder: str, is_overlay: bool) -> None:
        self.folder, self.is_overlay = folder, is_overlay
        self.mode = stat.S_IMODE(os.stat(folder).st_mode)
        self.entries = [] if is_overlay else list(entries_of(folder))
        self.bytes = sum(stats.st_size + PAGE for _, stats, is_mount in self.entries if not is_mount)

    def replace(self, room: int, files: list) -> None:
        """Covers the folder with a copy. `files` are the arguments of `lay`, and take precedence."""
        # Relative paths go on leading to the original.
        os.chdir(self.folder)
        kernel.mount('tmpfs', self.folder, 'tmpfs', FLAGS, 'mode=%o,size=%d' % (self.mode, room + self.bytes))
        if self.is_overlay:
            for layer in ('upper', 'work'):
                os.mkdir(os.path.join(self.folder, layer), 0o755)
            layers = 'lowerdir=.,upperdir={0}/upper,workdir={0}/work,userxattr'.format(self.folder)
            kernel.mount('overlay', self.folder, 'overlay', FLAGS, layers)
        for file in files:
            lay(*file)
        for path, stats, is_mount in self.entries:
            try:
                copy(path[len(self.folder) + 1:], path, stats, is_mount)
            except (FileExistsError, NotADirectoryError):
                pass
        os.chdir('/')


def create(path: str, mode: int) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o777)


def lay(path: str, text: str | None, is_executable: bool) -> None:
    """With no text, it is a folder."""
    if os.path.isdir(path) and not os.path.islink(path):
        if text is None:
            return
        import shutil
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
    if text is None:
        return os.mkdir(path, 0o755)
    with open(create(path, 0o755 if is_executable else 0o644), 'wb') as file:
        file.write(text.encode())


def copy(source: str, target: str, stats: os.stat_result, is_mount: bool) -> None:
    if stat.S_ISLNK(stats.st_mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISDIR(stats.st_mode):
        os.mkdir(target, stats.st_mode & 0o777)
    elif is_mount:
        os.close(create(target, 0o644))
    elif stat.S_ISREG(stats.st_mode):
        to, origin = create(target, stats.st_mode), os.open(source, os.O_RDONLY)
        left = stats.st_size
        while left > 0:
            left -= os.sendfile(to, origin, None, left) or left
        os.utime(to, ns=(stats.st_atime_ns, stats.st_mtime_ns))
        os.close(to)
        os.close(origin)
    if is_mount:
        kernel.mount(source, target, '', kernel.BIND | kernel.RECURSIVE)
