import gzip
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logmark
from logmark import InputError, LimitError, LogmarkWarning
from logmark.bayesnet import BayesianNetwork
from tests.oracles import bayesnet as oracle

BIF = """network demo { property author = "someone; else"; }
// a comment
variable A { type discrete [ 2 ] { no, yes }; property position = (1, 2); }
variable B { type discrete[2] { "no" "yes" }; }
/* another
   comment */
probability ( A ) { table 0.5, 0.5; }
probability ( B | A ) {
  (yes) 0.2, 0.8;
  (no) 0.9, 0.1;
}
"""
NET = """net { node_size = (80 40); }
node A { label = "50% {sure}; \\"so\\""; states = ("no" "yes"); }
discrete node B { states = ("no" "yes"); }
potential (A) { }
potential (B | A) {
  data = ((9 1) % A=no
          (2 8));
}
"""
XML = """<?xml version="1.0"?>
<BIF VERSION="0.3"><NETWORK>
<VARIABLE><NAME>A</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE><NAME>B</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.5 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><GIVEN>A</GIVEN>
<TABLE>0.9 0.1 0.2 0.8</TABLE></DEFINITION>
</NETWORK></BIF>
"""
SAMPLES = {"bif": BIF, "net": NET, "xmlbif": XML}


def read(folder, ending, content):
    path = folder / f"net.{ending}"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return BayesianNetwork.read(path)


def assert_same(first, second):
    assert (first.states, dict(first.parents)) == (second.states, dict(second.parents))
    for name, table in first.tables.items():
        assert_array_equal(table, second.tables[name])


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        *SAMPLES.items(),
        ("BIF", "\ufeff" + BIF.replace("\n", "\r\n")),
        ("bif", BIF.replace("(no) 0.9", "default 0.9")),
        ("bif", re.sub(r"\(yes\).*\n.*", "table 0.9 0.2 0.1 0.8;", BIF).replace("B | A", '"B" "A"')),
        ("bif", BIF.replace("= (1, 2)", '= http://a/*b "c').replace("/* another", "/**//* another")),
        ("xml", XML.encode("utf-16")),
        ("xml", XML.replace("0.9 0.1 0.2", "+.9 1E-1 2.e-01")),
        ("xml", XML.replace("OUTCOME", "value").replace("<BIF ", '<BIF xmlns="urn:bif" ')),
        ("xml", XML.replace("0.1 0.2", "0.1 <!-- A=yes --> 0.2")),
        ("net.gz", gzip.compress(NET.encode())),
    ],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_dialects_give_one_network(tmp_path, ending, content):
    net = read(tmp_path, ending, content)
    assert net.states == {"A": ["no", "yes"], "B": ["no", "yes"]}
    assert_allclose(net.tables["A"], [0.5, 0.5])
    assert_allclose(net.tables["B"], [[0.9, 0.1], [0.2, 0.8]])


@pytest.mark.parametrize("ending", ["bif", "bif.gz", "xmlbif", "xml.gz"])
def test_writing_and_reading_keep_every_bit(tmp_path, ending):
    net = oracle.random_network(1, zeros=0.2)
    net.write(tmp_path / f"net.{ending}")
    assert_same(BayesianNetwork.read(tmp_path / f"net.{ending}"), net)


def test_no_digit_is_lost_at_any_magnitude(tmp_path):
    small = np.random.default_rng(0).random(324) * 10.0 ** -np.arange(1, 325)
    net = BayesianNetwork([("A", "B")], {"A": 324, "B": 2})
    net.set_table("A", np.full(324, 1 / 324))
    net.set_table("B", np.column_stack([small, 1 - small]))
    net.write(tmp_path / "net.bif")
    assert_array_equal(BayesianNetwork.read(tmp_path / "net.bif").tables["B"], net.tables["B"])


def test_awkward_names_are_kept_or_refused(tmp_path):
    states = ["(5,10]", "very low", "a,b", "서울 시", "<&>"]
    net = BayesianNetwork([], {"A": states}, {"A": [1e-12, 0.25, 0.25, 0.25, 0.25 - 1e-12]})
    logmark.save(net, tmp_path / "model")
    net.write(tmp_path / "net.xmlbif")
    with pytest.warns(LogmarkWarning, match=r"no room for '\(5,10\]'.*will see '_5_10_'"):
        net.write(tmp_path / "net.bif")
    for loaded in logmark.load(tmp_path / "model"), *map(BayesianNetwork.read, tmp_path.glob("net.*")):
        assert_same(loaded, net)
        assert loaded.tables["A"][0] == 1e-12
    for name in " x", "\0":
        with pytest.raises(InputError, match=f"cannot hold the name {re.escape(repr(name))}"):
            BayesianNetwork([], {"A": [name]}, {"A": [1]}).write(tmp_path / "bad.xml")
    assert not list(tmp_path.glob("*bad*"))


@pytest.mark.parametrize(
    ("ending", "old", "new", "message"),
    [
        ("bif", "0.9, 0.1", "0.9, 0.6", "line 10: In the table of 'B' for A='no'.*1.5"),
        ("bif", "0.9, 0.1", "0.9", "line 10: Expected 2 probabilities"),
        ("bif", "0.9, 0.1", "0.9, x", "line 10: Expected a probability.*'x'"),
        ("bif", "(no) 0.9", "default 0.7", "line 10: In the table of 'B' for A='no'"),
        ("bif", "(no)", "(maybe)", "line 10: Unknown state of 'A'.*'maybe'"),
        ("bif", "(no)", "(yes)", "line 10: There are two rows"),
        ("bif", "(no) 0.9, 0.1;", "", "line 8: There is no row.*A='no'"),
        ("bif", "[ 2 ]", "[ 3 ]", "line 3: 'A' should have 3 states"),
        ("bif", "B | A", "B | Z", "line 8: Unknown variable 'Z'"),
        ("bif", "( A ) { table", "( A | B ) { default", "line [78]: The arcs form a cycle"),
        ("bif", "probability ( A ) { table 0.5, 0.5; }", "", "line 3: 'A' has no table"),
        ("net", "(2 8)", "(2 -8)", "line 6: In the table of 'B'"),
        ("net", "discrete", "continuous", "line 3: .*only discrete"),
        ("net", "(A) { }", "(A) { model_data = (1); }", "line 4: .*formula"),
        ("xmlbif", "0.2 0.8", "0.2", "line 7: Expected 4"),
        ("xmlbif", "</GIVEN>", "", "line 7: This is not well-formed"),
        ("xmlbif", "<BIF ", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF ', "line 2: .*entity"),
    ],
)
def test_a_fault_is_reported_with_its_line(tmp_path, ending, old, new, message):
    with pytest.raises(InputError, match=rf"net\.{ending}, {message}"):
        read(tmp_path, ending, SAMPLES[ending].replace(old, new))


def test_files_that_are_no_network(tmp_path):
    for ending, content, message in (
        ("bif", "", "no variables"),
        ("bif", b"\n\xff", "line 2: .*UTF-8"),
        ("bif.gz", gzip.compress(BIF.encode())[:50], "Cannot unpack"),
        ("txt", BIF, "Cannot tell the format"),
    ):
        with pytest.raises(InputError, match=message):
            read(tmp_path, ending, content)
    names = [f"v{i}" for i in range(25)]
    nodes = "".join(f'node {name} {{ states = ("a" "b"); }}' for name in names)
    with pytest.raises(LimitError, match="line 1"):
        read(tmp_path, "net", f"{nodes} potential (v0 | {' '.join(names[1:])}) {{}}")


@pytest.mark.parametrize("ending", SAMPLES)
def test_a_mangled_file_loads_soundly_or_names_a_line(tmp_path, ending):
    rng = np.random.default_rng(0)
    pieces = re.findall(r"[\w.]+|.|\n", SAMPLES[ending])
    spare = [*pieces, "nan", "inf", "-1", "1e999", "1e308", "\0", "é", "9" * 5000, ""]
    refused = []
    for _ in range(500):
        mangled = pieces[: rng.integers(1, 6 * len(pieces))]
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(mangled) + 1)
            mangled[at : at + rng.integers(3)] = [spare[rng.integers(len(spare))]]
        try:
            net = read(tmp_path, ending, "".join(mangled))
        except InputError as error:
            refused.append(str(error))
        else:
            assert oracle.joint(net).sum() == pytest.approx(1)
    assert len(refused) > 250
    assert all(re.search(r", line \d+: ", message) for message in refused)
