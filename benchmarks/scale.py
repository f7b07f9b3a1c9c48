"""Ten times the requests, each answered with 50 KB."""

from benchmarks.measure import usage


def run(bench):
    hops = [
        usage(bench.app(f"hop-{n}", answers=n, kilobytes=50), "hop:8.0") for n in (1_000, 10_000)
    ]
    bench.show(
        "baseline and hop, 10,000 against 1,000 requests",
        hops[1][0] / hops[0][0],
        most=11,
        note=f"{hops[1][0]:6.1f} s",
    )
    bench.show("peak memory at 10,000", hops[1][1], " MB", most=400)
    lessons = [
        usage(bench.app(f"learn-{n}", answers=n, kilobytes=50, normalize=[]), "replay:learn")
        for n in (100, 1_000)
    ]
    bench.show(
        "replay:learn, 1,000 against 100 requests",
        lessons[1][0] / lessons[0][0],
        most=11,
        note=f"{lessons[1][0]:6.1f} s",
    )
