"""The calls on files that differ between systems. A lab's files are opened only through these."""

import sys

if sys.platform == "win32":
    from specwatch_drivers.filesystem import windows as _system
else:
    from specwatch_drivers.filesystem import posix as _system

MAPPING_LOCKS = _system.MAPPING_LOCKS
is_link = _system.is_link
is_open_for_writing = _system.is_open_for_writing
long_path = _system.long_path
lstat = _system.lstat
read_blocks = _system.read_blocks
replace = _system.replace
true_spelling = _system.true_spelling
