"""The commands of the API. Importing a module here registers its commands."""

from standins.ytsaurus.commands import dynamic_rows, nodes, static_rows, tables, transactions
from standins.ytsaurus.commands.call import COMMANDS, Call, Command

__all__ = [
    "COMMANDS",
    "Call",
    "Command",
    "dynamic_rows",
    "nodes",
    "static_rows",
    "tables",
    "transactions",
]
