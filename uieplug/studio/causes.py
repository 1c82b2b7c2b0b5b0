"""Causes in a diver's words. The command line's own name options, paths and libraries' errors."""

import os
import re
from pathlib import Path

REWORDED = {
    r"^damaged (\w+)[^:]*: (?!its? |part of|a checksum).*": r"damaged \1: it is cut off or corrupt",
    r"^\w+(Error|Exception|Warning): .*": "something unforeseen went wrong with it",
    r" \(\w+Error\)": "",
    r"(is not supported|^cannot write it as \.\w+|cannot be read): .*": r"\1",
    r"^out of memory.*": "there is not enough memory for it",
    r"^No such file or directory$": "there is no such file",
    r"^unknown method '(.*?)'.*": r"its correction, \1, is not installed",
    r"^(cannot build .*|\S+( \(\w+\))?( failed:|: it returned) .*)": "its correction has failed",
    r"^it is a Bayer mosaic.*": "it holds a sensor's bare values, which the studio cannot develop",
    r" needs [^,]*, from the `\w+` extra.*": " needs a part of uieplug that is not installed",
    r"(a library that does not load) \(.*\)": r"\1",
    r" needs \S+ on the PATH.*": " needs a program of GoPro's that is not installed",
    r"other settings or weights( \(.*?\)(?=;|$))?": "other settings",
    r"(another file of the same name), (?!or another)[^;]*": r"\1",
    r"; [^;]* -(o\b|-\w)[^;]*": "",
}


def plain(cause: str, *folders: Path) -> str:
    """Paths within the `folders` are told from there on, and the folders by their own names."""
    whole = {str(each) for folder in folders for each in (folder.absolute(), folder.resolve())}
    for folder in sorted(whole, key=len, reverse=True):
        if name := Path(folder).name:
            cause = cause.replace(folder + os.sep, "").replace(folder, name)
    for pattern, words in REWORDED.items():
        cause = re.sub(pattern, words, cause, flags=re.DOTALL)
    return cause
