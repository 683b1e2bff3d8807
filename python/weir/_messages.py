"""The engine's messages in the package's words."""

import re

_OF_CONFIGURE = ("memory", "spill-dir", "spill-limit")
_OF_CALLS = (
    *("catalog", "database", "full", "key", "name", "ordering-by", "rebuild", "script"),
    *("table-version", "take-over", "threads", "update-columns", "bad-rows", "input-format"),
    *("schema", "date-order", "decimal-mark", "encoding", "separator", "quoting", "skip-lines"),
    *("null", "trim", "buckets", "keep-files", "global-key", "other-writers", "header"),
    "missing-columns",
)
_FLAG = re.compile(rf"(?<=[ (])--({'|'.join(_OF_CONFIGURE + _OF_CALLS)})\b(?![-'])")
_COMMANDS = {
    "check": "Table.check()",
    "compact": "Table.compact()",
    "config": "Table.change_settings()",
    "metadata drop": "Table.drop_metadata()",
    "purge": "Table.purge()",
    "query": "weir.query()",
    "savepoint create": "Table.create_savepoint()",
    "savepoint list": "Table.savepoints()",
    "sync": "Table.sync()",
    "timeline": "Table.history()",
    "view create": "View.create()",
    "view drop": "View.drop()",
    "view refresh": "View.refresh()",
}


def reworded(message: str) -> str:
    """The engine's remedies name the command's flags."""

    def argument(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_") + "="
        return f"weir.configure({name})" if flag[1] in _OF_CONFIGURE else name

    for command, call in _COMMANDS.items():
        message = message.replace(f"`weir {command}`", call)
    message = re.sub(
        r"(?<=[ (])(--date-order|--decimal-mark) (dmy|mdy|point|comma)\b", r'\1"\2"', message
    )
    message = re.sub(r"(?<= )--missing-columns (keep|null)\b", r'missing_columns="\1"', message)
    message = message.replace(" with --global-key", " with global_key=True")
    message = message.replace(" without --rebuild never", " without rebuild=False")
    message = re.sub(r"(?<= with )--table (\S+)=PATH", r'tables={"\1": ...}', message)
    message = re.sub(r"`--other-writers (none|locked)`", r'other_writers="\1"', message)
    message = re.sub(r"(?<= )--set (?=[\w.]+=)", "the option ", message)
    message = re.sub(r"(?<= with )--set\b", "options=", message)
    return _FLAG.sub(argument, message)
