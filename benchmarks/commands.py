"""Each command that does not train, and its Python call, beside a peer on a small and a large input."""

from pathlib import Path

from timing import cli, heading, joined, measure, python, row, split_file

_PUBLISHED = Path(__file__).resolve().parents[1] / "runs" / "published" / "reference"
_TIMED = "import time\n{setup}\nstart = time.process_time()\n{call}\nprint('\\n', time.process_time() - start)"
_READ = "sentences = [s for path in {files} for s in conllu.parse_incr(open(path, encoding='utf-8'))]"
_PLOT = "\nfigure = Figure()\nfigure.subplots().plot([0, 1])\nfigure.savefig('f.svg')"


def _cases(files: list[str], whole: str) -> list[tuple[str, list[str], str, str, str, str]]:
    """The command, its arguments, its call, and the peer's name, imports and call."""
    read, read_whole = _READ.format(files=files), _READ.format(files=[whole])
    reading = ("conllu, reading only", "import conllu", read)
    plotting = (
        "conllu reading, and an empty plot",
        "import conllu\nfrom matplotlib.figure import Figure",
        read + _PLOT,
    )
    figures = {"dendrogram": "dendrogram", "heatmap": "heatmap", "map": "language_map", "tanglegram": "tanglegram"}
    return [
        (
            "score",
            [whole, whole],
            f"tc.score({whole!r}, {whole!r})",
            "udtools' scorer",
            "from udtools import udeval",
            f"udeval.evaluate(udeval.load_conllu_file({whole!r}), udeval.load_conllu_file({whole!r}))",
        ),
        ("treebanks check", [whole], f"tc.check({whole!r})", "conllu, reading only", "import conllu", read_whole),
        (
            "merge",
            [*files, "-o", "m"],
            f"tc.merge({files[0]!r}, {files[1:]}, output='m')",
            "conllu, reading and writing",
            "import conllu",
            read + "\nopen('m', 'w').writelines(s.serialize() for s in sentences)",
        ),
        ("features", [*files, "-o", "f"], f"tc.features({files})", *reading),
        ("distances", files, f"tc.distances({files})", *reading),
        ("word-order", [*files, "-o", "f.csv"], f"tc.word_order({files})", *reading),
        ("explain", files, f"tc.explain({files})", *reading),
        (
            "recommend",
            [files[0], "--among", ",".join(files[1:])],
            f"tc.recommend({files[0]!r}, among={files[1:]})",
            *reading,
        ),
        (
            "compare",
            [files[0], whole],
            f"tc.compare({files[0]!r}, {whole!r})",
            *reading[:2],
            _READ.format(files=[files[0], whole]),
        ),
        *(
            (name, [*files, "-o", "f.svg"], f"tc.{verb}({files}).save('f.svg')", *plotting)
            for name, verb in figures.items()
        ),
        ("draw", [whole, "-o", "f.svg"], f"tc.draw({whole!r}).save('f.svg')", *reading[:2], read_whole),
    ]


def commands(treebanks: Path, scratch: Path) -> None:
    inputs = {
        "small": [split_file(treebanks, name, "test") for name in ("Danish-DDT", "Slovak-SNK", "Greek-GDT")],
        "large": sorted(treebanks.glob("UD_*-PUD/*.conllu"))[:12],
    }
    heading(
        "Command", "Peer", "Input", "Seconds", "Peer's", "Times as fast", "Call's seconds", "Peer's", "Times as fast"
    )
    for size, paths in inputs.items():
        peers = {}
        for name, arguments, call, peer, imports, peer_call in _cases(
            list(map(str, paths)), str(joined(paths, scratch / "whole.conllu"))
        ):
            command = measure(cli(*name.split(), *arguments)).cpu
            verb = call.partition("(")[0]
            inner = float(
                measure(python(_TIMED.format(setup=f"import typocombine as tc\n{verb}", call=call))).output.split()[-1]
            )
            if peer_call not in peers:
                peers[peer_call] = measure(python(_TIMED.format(setup=imports, call=peer_call)))
            whole, own = peers[peer_call].cpu, float(peers[peer_call].output.split()[-1])
            row(f"`{name}`", peer, size, command, whole, f"{whole / command:.1f}", inner, own, f"{own / inner:.1f}")
    heading("Command", "Seconds")
    for arguments in (
        ["--help"],
        ["treebanks", "list"],
        ["compare", "mt", "it"],
        ["distances"],
        ["word-order", "-o", "f.csv"],
        ["explain"],
        ["atlas"],
        ["correlate", str(_PUBLISHED / "maltese" / "results.csv")],
        ["fit-ranker", *map(str, sorted(_PUBLISHED.glob("*/results.csv")))],
        ["dendrogram", "--by-language", "--include-small", "-o", "f.svg"],
    ):
        row(f"`{' '.join(Path(argument).name for argument in arguments)}`", measure(cli(*arguments)).cpu)
