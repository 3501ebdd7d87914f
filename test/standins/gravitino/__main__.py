"""A stand-in for Apache Gravitino 1.3.0. It starts with one metalake and no catalogs."""

import os

from standins.gravitino.application import Gravitino
from standins.server import argument_parser, serve

parser = argument_parser(__doc__)
parser.add_argument("--metalake", required=True)
parser.add_argument(
    "--webhdfs", metavar="URI", help="serves hdfs:// warehouses; the default is $WEBHDFS_URI"
)
arguments = parser.parse_args()
if arguments.webhdfs:
    os.environ["WEBHDFS_URI"] = arguments.webhdfs
# A catalog without keys must fail, not send the AWS library looking for an instance's own.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
serve(Gravitino(arguments.metalake), arguments)
