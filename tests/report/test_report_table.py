import csv

from report.pdflatex import compiles

from hopcast.report.latex import escaped
from hopcast.report.report_table import Column, ReportTable

ODD_TEXTS = [
    "a_b",
    "&%#$",
    "[x]",
    "*y",
    r"\input{z} ~^ <|>",
    "a--b\n\nc\x00",
    "Späth ±2 µs 中😀",
    "=1+1",
    "-x",
]
COLUMNS = [
    Column("Model_#", "{model}", bold_if="is_ours"),
    Column("Gap", "{against.a-b.gap:+.1f}", aside="({low:.1f} to {high:.1f})"),
    Column("Note", "{note}", is_prose=True),
]


def test_the_three_forms_have_the_same_cells(tmp_path):
    rows = [
        {"model": "a_b", "is_ours": True, "against.a-b.gap": -1.26, "low": -2, "high": 0.5, "note": "<i>"},
        {
            "model": "=cmd()",
            "is_ours": float("nan"),
            "against.a-b.gap": 3.0,
            "low": float("nan"),
            "high": 1.0,
        },
    ]
    table = ReportTable("t", "5% & more", COLUMNS, rows)
    table.write(tmp_path)
    assert (tmp_path / "t.tex").read_text().splitlines()[5:7] == [
        r"\textbf{a\_b} & $-$1.3 {\scriptsize ($-$2.0 to 0.5)} & $<$i$>$ \\",
        r"=cmd() & +3.0 &  \\",
    ]
    assert "<b>a_b</b></td><td>−1.3 <small>(−2.0 to 0.5)</small></td>" in table.__html__()
    assert "&lt;i&gt;" in table.__html__() and "<td>=cmd()</td><td>+3.0</td>" in table.__html__()
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["model", "against.a-b.gap", "low", "high", "note"],
        ["a_b", "-1.26", "-2", "0.5", "<i>"],
        ["'=cmd()", "3.0", "", "1.0", ""],
    ]


def test_text_keeps_its_letters_in_latex():
    assert escaped("Späth  a--b\n中") == r"Sp\"{a}th a-{}-b {[}U+4E2D]"


def test_any_text_compiles_and_unescaped_text_does_not(tmp_path):
    rows = [{"model": text, "note": text} for text in ODD_TEXTS]
    ReportTable("a_b", "\n".join(ODD_TEXTS), COLUMNS, rows).write(tmp_path)
    assert compiles(tmp_path)
    path = tmp_path / "a_b.tex"
    path.write_text(path.read_text().replace(r"a\_b", "a_b"))
    assert not compiles(tmp_path)
