import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from html import unescape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import partita
from partita import InputError, report
from partita.report import charts, wording
from partita.report.projection import projection
from partita.testing import example_table

HOSTILE = "<script>alert(1)</script>$\\frac{$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = Counter(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_leaks_no_path(cli, penguins, tmp_path):
    result = partita.cluster(penguins, "som", ignore=["year"])
    html = report.html(result)
    page = Page(html)
    assert (page.addresses, page.tags["svg"]) == ([], 3)
    for expected in ("U-matrix", "Choice of k", "partita.cluster('penguins.csv', algorithm='som'"):
        assert expected in page.text
    assert str(penguins.parent) not in html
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
    assert all(text in whole.text for text in ("<script>alert", "_b\\x1b", "東京"))


def test_values_at_the_ends_of_their_range_are_drawn():
    table = {"x": [1.7e308, -1.7e308, 0.5, 5], "day": ["0001-01-01", "9999-12-31"] * 2}
    html = report.html(partita.explain(table, [0, 0, 1, 1], profile=["x"]))
    assert Page(html).tags["figure"] == 2
    assert not re.search(r"\b(nan|inf)\b", html)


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


@pytest.mark.parametrize("width", [12, 400])
def test_the_map_separates_clusters_that_the_principal_components_hide(width):
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    X = rng.normal(size=(900, width)) + 5 * rng.normal(size=(900, 1)) * (np.arange(width) >= 2)
    X[:, :2] += 8 * np.array([[0, 0], [1, 0], [0, 1]])[labels]
    found = projection(partita.explain(X, labels))
    means = np.array([found.points[found.codes == code].mean(axis=0) for code in range(3)])
    nearest = np.linalg.norm(found.points[:, None] - means, axis=2).argmin(axis=1)
    assert np.mean(nearest == found.codes) > 0.9
    assert {"x1", "x2"} <= set(re.findall(r"x\d+", " ".join(found.axis_names)))


def test_each_kind_of_column_gets_its_chart_and_noise_none():
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    table = {
        "rating": rng.integers(1, 4, 600) + 2 * labels,
        "spend": rng.lognormal(3 + 2 * labels, 1.2),
        "height": rng.normal(160 + 15 * labels, 6),
        "noise": rng.normal(size=600),
    }
    result = partita.explain(table, labels)
    drawn = {c.column.name: charts.column_chart(c, [0, 1]) for c in charts.telling_columns(result)}
    assert drawn.keys() == {"rating", "spend", "height"}
    assert [name for name, _, _ in drawn["rating"].parts] == list("12345")
    assert drawn["rating"].parts[0][2].tolist() == [np.mean(table["rating"][::2] == 1), 0]
    assert np.diff(drawn["spend"].axis.place(np.array([10, 100, 1000])), 2) == pytest.approx(
        0, abs=0.01
    )
    assert drawn["height"].axis.knee is None
    for name in table:
        assert report.plot_column(result, name, Figure().add_subplot()).get_xticklabels()


def test_the_report_leads_with_the_verdict_and_a_small_map_names_its_rows():
    rng = np.random.default_rng(0)
    towns = [f"Town {letter}{i}" for i, letter in enumerate("abcdefghij" * 6)]
    X = rng.normal(size=(3, 60)) + 9 * np.eye(3)[np.arange(60) % 3].T
    html = report.html(partita.cluster({"town": towns, "a": X[0], "b": X[1], "c": X[2]}))
    heads = ["Verdict", "The clusters<", "How they nest", ">Profile<", "Map of the rows"]
    assert sorted(heads, key=html.index) == heads
    named = re.findall(r'<text class="name"[^>]*>([^<]*)', html)
    assert len(set(named) & set(towns)) == len(named) > 40


def test_the_report_does_not_load_matplotlib(penguins):
    code = "import sys, partita; partita.report.html(partita.cluster(sys.argv[1], 'som'));"
    command = [sys.executable, "-c", code + "sys.exit('matplotlib' in sys.modules)", penguins]
    assert subprocess.run(command).returncode == 0


def test_a_survey_s_rules_read_as_ticks_and_without_the_whole_question():
    side, question = np.arange(200) % 2, "Which of these films have you… "
    table = {
        question + "Alien": np.where(side, "Alien", None),
        question + "Up": ["Up", "Up", None, None] * 50,
    }
    text = str(partita.explain(table, side))
    assert "Which of… Alien is blank" in text
    assert "Which of… Alien is ticked" in text
    assert question not in text


def test_the_terminal_view_of_a_wide_survey_is_short():
    rng = np.random.default_rng(0)
    items = (
        rng.integers(1, 4, (118, 600)) + 2 * rng.integers(2, size=(118, 3))[:, np.arange(600) % 3]
    )
    table = {f"{'q' if i < 35 else 'other'}{i}": item for i, item in enumerate(items)}
    lines = str(partita.cluster(table, columns="q*")).splitlines()
    assert len(lines) < 45
    assert [line for line in lines if "other" in line] == [
        "Left out    other35, other36, other37, other38, and 79 more: not among the columns chosen"
    ]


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
  drawn: [...page.querySelectorAll('svg, .bars')].every(each => each.clientHeight > 100),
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
    assert seen == {"cards": 26, "drawn": True, "overflow": 0}
