import base64
import json
import os
import re
import shutil
import subprocess
from html import unescape
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import partita
from partita import InputError, report
from partita.report import wording
from partita.report.projection import projection
from partita.testing import example_table

HOSTILE = "<script>alert(1)</script>$\\frac{$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def images(self):
        return [base64.b64decode(address.partition(",")[2]).decode() for address in self.addresses]


def test_the_report_is_self_contained_and_leaks_no_path(cli, penguins, tmp_path):
    result = partita.cluster(penguins, "som", ignore=["year"])
    html = report.html(result)
    page = Page(html)
    assert all(address.startswith("data:") for address in page.addresses)
    assert len(page.addresses) == 3 + len(result.table.used)
    for expected in ("U-matrix", "Choice of k", "partita.cluster('penguins.csv', algorithm='som'"):
        assert expected in page.text
    assert str(penguins.parent) not in html + "".join(page.images)
    shutil.copy(penguins, "my table.csv")
    cli("cluster", "my table.csv", "-k", 2, "--report", "r.html")
    html = Path("r.html").read_text(encoding="utf-8")
    assert "partita cluster 'my table.csv' -k 2 --report r.html" in Page(html).text
    assert str(tmp_path) not in html


def test_users_text_stays_text():
    table = {
        HOSTILE: [HOSTILE, HOSTILE, HOSTILE, "_b\x1b", "_b\x1b", "東京"],
        "x": [0, 1, 2, 9, 8, 7],
    }
    result = partita.explain(table, [HOSTILE] * 3 + ["</td><img src=x>"] * 3)
    whole = Page(report.html(result, command=HOSTILE))
    for page in (whole, Page(result._repr_html_())):
        assert "script" not in page.tags
        assert "x" not in page.addresses
        assert HOSTILE in page.text
        assert "\x1b" not in page.text
    drawn = "".join("".join(ElementTree.fromstring(svg).itertext()) for svg in whole.images)
    assert all(text in drawn for text in ("<script>alert", "_b\\x1b", "東京"))


def test_values_at_the_ends_of_their_range_are_drawn():
    table = {"x": [1.7e308, -1.7e308, 0.5, 5], "day": ["0001-01-01", "9999-12-31"] * 2}
    assert len(Page(report.html(partita.explain(table, [0, 0, 1, 1]))).images) == 3


def test_size_does_not_grow_with_the_rows():
    results = (partita.cluster(example_table(n)[0], "kmeans", 3) for n in (3_000, 60_000))
    small, large = (len(report.html(result)) for result in results)
    assert large < 1.2 * small


def test_columns_that_differ_most_come_first():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    table = {
        "noise": rng.normal(size=400),
        "weak": labels + rng.normal(size=400),
        "exact": np.array(["a", "b"])[labels],
    }
    columns = partita.explain(table, labels).statistics.columns
    ranked = [each.column for each in sorted(columns, key=lambda each: -each.importance)]
    assert [column.name for column in ranked] == ["exact", "weak", "noise"]


def test_the_map_shows_the_principal_components():
    matrix = np.random.default_rng(0).normal(size=(300, 12)) * [9, 4, *[1] * 10]
    points = projection(partita.cluster(matrix, "kmeans", 2, scale="none")).points
    left, spreads, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    drawn, exact = (np.sort(np.abs(each[:, :2]), axis=0) for each in (points, left * spreads))
    np.testing.assert_allclose(drawn / drawn.max(), exact / exact.max(), atol=1e-4)


def test_plots_draw_on_the_axes_given():
    result = partita.cluster({"x": [0, 1, 2, 10, 11]}, "kmeans", 2)
    ax = Figure().add_subplot()
    assert report.plot_column(result, "x", ax) is ax
    assert ax.collections[-1].get_offsets()[0].tolist() == [1, 0]
    for plot in (report.plot_k_curve, report.plot_u_matrix):
        with pytest.raises(InputError):
            plot(result, ax)


def test_a_comparison_shows_whole_in_a_narrow_terminal_and_a_notebook(penguins):
    comparison = partita.compare(penguins, ["kmeans", "rules"], k=3, truth="species")
    assert set(report.text(comparison, width=50).split()) == set(str(comparison).split())
    page = Page(comparison._repr_html_())
    assert all(word in page.text for word in ("kmeans", "rules", "silhouette"))


def test_a_narrow_terminal_loses_no_part_of_a_rule(penguins):
    result = partita.cluster(penguins, k=4)
    text = report.text(result, width=50)
    assert max(map(len, text.splitlines())) <= 50
    for rule in result.rules:
        assert re.sub(r"[\s()]", "", str(rule)) in re.sub(r"[\s()]", "", text)


def test_numbers_read_well():
    assert wording.apart([47.7777, 5.0, None, "red"]) == ["47.78", "5.00", "–", "red"]
    assert wording.apart([1.7e12 + 0.5, 1.7e12 + 10.5]) == [
        "1,700,000,000,000",
        "1,700,000,000,010",
    ]
    assert [wording.percent(x) for x in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]


PROBE = """<iframe src="report.html" style="width:375px;height:800px;border:0" onload="
const page = this.contentDocument;
document.title = JSON.stringify({
  cards: page.querySelectorAll('.card').length,
  drawn: [...page.images].map(image => image.naturalWidth > 0),
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
})"></iframe>"""


def test_the_report_opens_in_chromium_at_phone_width(penguins, tmp_path):
    browser = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None
    )
    if browser is None:
        pytest.skip("needs Chromium")
    report.write_html(partita.cluster(penguins, "kmeans", 26), "report.html")
    Path("probe.html").write_text(PROBE)
    options = ["--headless", "--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'p'}"]
    options += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options += ["--no-sandbox"] * (os.name == "posix" and os.geteuid() == 0)
    command = [browser, *options, "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout
    seen = json.loads(unescape(re.search("<title>(.*)</title>", dom)[1]))
    assert seen == {"cards": 26, "drawn": [True] * 9, "overflow": 0}
