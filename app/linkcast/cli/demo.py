from linkcast.cli.engine_options import Port
from linkcast.extras import require
from linkcast.serving.settings import ServeSettings


def demo(port: Port = ServeSettings.port) -> None:
    """Train on a small graph of the world's countries, then serve it."""
    require("cpu", "train")
    from linkcast.demo import run_demo

    run_demo(port)
