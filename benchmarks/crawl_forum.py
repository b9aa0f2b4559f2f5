"""Compare the CPU time of a page, beyond start-up, with forumscraper's on a recorded SMF forum.

    python benchmarks/crawl_forum.py DATA [PYTHON]

PYTHON is an interpreter, 3.12 or later, that has forumscraper. Start-up is a run over the same forum's
smallest part: one missing page for forumscraper, and one thread for replytree.
"""

import sys
import tempfile
from pathlib import Path

from measuring import measure_command, measure_python

sys.path.insert(0, str(Path(__file__).parent / "scorers"))
from score_site import Archive

RUNS = 3


def replytree(start, folder, *, is_whole):
    limit = () if is_whole else ("--max-threads", 1)
    return measure_command("crawl", start, "-o", folder, "--delay", 0, *limit)


def forumscraper(start, folder, *, is_whole):
    # It refuses an address whose host is a number.
    url = start.replace("127.0.0.1", "localhost") + ("index.php" if is_whole else "missing")
    return measure_python("-m", "forumscraper", "-d", folder, "smf2", url, python=sys.argv[2])


def measure(crawl, archive, requests):
    """Return the least CPU time and the requests of a whole crawl, and the same of start-up."""
    figures = []
    with archive.served() as start:
        for is_whole in (True, False):
            runs = []
            for _ in range(RUNS):
                requests.clear()
                with tempfile.TemporaryDirectory() as folder:
                    runs.append((crawl(start, folder, is_whole=is_whole).cpu, len(requests)))
            figures += min(runs)
    return figures


if __name__ == "__main__":
    archive, requests = Archive(Path(sys.argv[1]) / "sites" / "smf.tar.xz"), []
    answer = archive.answer
    archive.answer = lambda address, origin: requests.append(address) or answer(address, origin)
    for crawl in (replytree, forumscraper)[: len(sys.argv) - 1]:
        cpu, count, start_cpu, start_count = measure(crawl, archive, requests)
        each = (cpu - start_cpu) / (count - start_count)
        print(f"{crawl.__name__}: {count} requests, {cpu:.2f} CPU s; {each * 1000:.1f} ms a further page")
