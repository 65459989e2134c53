"""Options of the commands that load a bundle. Each is also a LINKCAST_* variable."""

from typing import Annotated, Any

import typer

from linkcast.engine import DeviceName, SearchName


def option(name: str, text: str, **limits: Any) -> Any:
    variable = "LINKCAST_" + name.partition("/")[0].upper().replace("-", "_")
    return typer.Option(f"--{name}", help=text, envvar=variable, **limits)


Port = Annotated[int, option("port", "0 takes any free port.", min=0, max=65_535)]
Search = Annotated[
    SearchName, option("search", "auto and flat give the same answers; approximate may miss 1%.")
]
Device = Annotated[DeviceName, option("device", "auto takes a GPU if the gpu extra finds one.")]
Ray = Annotated[
    str | None,
    option("ray", "A Ray cluster to hold the table; local starts one.", metavar="ADDRESS"),
]
Shards = Annotated[int | None, option("shards", "With --ray: how many parts the table has.")]
