"""Serves an empty YTsaurus cluster through one HTTP proxy."""

import gc
import sys

from standins.server import argument_parser, serve
from standins.ytsaurus.cluster import Cluster
from standins.ytsaurus.proxy import Proxy


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument(
        "--token", action="append", required=True, metavar="TOKEN[=USER]", help="may be repeated"
    )
    arguments = parser.parse_args()
    users = {
        token: user or "root"
        for token, _, user in (each.partition("=") for each in arguments.token)
    }
    gc.set_threshold(200_000, 5, 5)  # there are millions of rows, and they hold no cycles
    sys.setrecursionlimit(5000)  # the parser takes many frames for each parenthesis
    serve(Proxy(Cluster(users), []), arguments)


main()
