"""Time and peak memory of one epoch of `linkcast train` on a random graph of a given size.

Usage: python benchmarks/scale.py ENTITIES FACTS [--processes N] [options of linkcast train]

Several processes run under torchrun, which opens ports, so put scripts/on-loopback in front.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

RELATIONS = 50
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


def write_random_graph(path, entities, facts):
    """Every entity is a head in turn; tails are skewed, as in real graphs."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for heads in np.array_split(np.arange(facts) % entities, facts // 100_000 + 1):
            relations = random.integers(RELATIONS, size=len(heads))
            tails = (entities * random.random(len(heads)) ** 3).astype(int)
            rows = zip(heads.tolist(), relations.tolist(), tails.tolist(), strict=True)
            file.writelines(f"e{h}\tr{r}\te{t}\n" for h, r, t in rows)


def peaks_while(process):
    """The most private memory of each process, leaving out mapped files, which can be dropped."""
    peaks = {}
    while process.poll() is None:
        with suppress(psutil.Error):
            for each in process.children() or [process]:
                memory = each.memory_info()
                peaks[each.pid] = max(peaks.get(each.pid, 0), memory.rss - memory.shared)
        time.sleep(0.05)
    assert not process.returncode
    return [x for x in peaks.values() if x > max(peaks.values()) / 4]


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("entities", type=int)
    parser.add_argument("facts", type=int)
    parser.add_argument("--processes", type=int, default=1)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        facts, bundle = Path(scratch) / "facts.tsv", Path(scratch) / "bundle"
        write_random_graph(facts, arguments.entities, arguments.facts)
        started = time.monotonic()
        command = ["-m", "linkcast", "train", facts, "--out", bundle, "--epochs", "1", *options]
        if arguments.processes > 1:
            command = [*TORCHRUN, f"--nproc-per-node={arguments.processes}", *command]
        peaks = peaks_while(psutil.Popen([sys.executable, *command]))
        seconds = time.monotonic() - started
        epoch = json.loads((bundle / "members/0/history.json").read_text())[0]
    print(
        f"command {seconds:.0f} s; epoch and validation {epoch['seconds']:.0f} s; "
        f"loss {epoch['loss']:.4f}; peak GB {', '.join(f'{x / 1e9:.1f}' for x in peaks)}"
    )


if __name__ == "__main__":
    main()
