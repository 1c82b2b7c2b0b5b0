"""Every Python under Wine imports this first, to get round two faults of Wine 8's."""

import _winapi
import ntpath

del _winapi.CopyFile2  # it aborts, and `shutil.copy2` can do without

MORE_DATA = 234


def final_path(path, ask=ntpath._getfinalpathname):
    try:
        return ask(path)
    except OSError as error:
        if error.winerror != MORE_DATA:  # Wine's buffer has room only for a short path
            raise
        return "\\\\?\\" + ntpath.abspath(path)


ntpath._getfinalpathname = final_path
