import re
import xml.etree.ElementTree as ET
from itertools import combinations

from logmark.bayesnet import BayesianNetwork
from tests.oracles import bayesnet as oracle

SVG = "{http://www.w3.org/2000/svg}"


def test_a_drawing_has_every_node_apart_and_every_arc():
    net = oracle.random_network(0, 30, density=0.08)
    picture = ET.fromstring(net._repr_svg_())
    assert [text.text for text in picture.iter(f"{SVG}text")] == net.nodes
    assert len(list(picture.iter(f"{SVG}path"))) == 2 * len(net.arcs)
    boxes = [[float(box.get(key)) for key in ("x", "y", "width")] for box in picture.iter(f"{SVG}rect")]
    assert all(0 <= x < x + width <= float(picture.get("width")) for x, _, width in boxes)
    assert all(a[1] != b[1] or a[0] + a[2] < b[0] for a, b in combinations(sorted(boxes), 2))
    assert all(boxes[net.nodes.index(a)][1] < boxes[net.nodes.index(b)][1] for a, b in net.arcs)


def test_names_stay_text_in_drawings(tmp_path):
    name = '<b>"x" & \\'
    net = BayesianNetwork([(name, "y\0")], {name: ["</title>"]})
    picture = ET.fromstring(net.to_svg(highlight=[name]))
    assert [text.text for text in picture.iter(f"{SVG}text")] == [name, "y "]
    assert not re.search("#[0-9a-f]{3}|black|white", net.to_svg())
    assert '"<b>\\"x\\" & \\\\" -> "y\0";' in net.to_dot()
    net.draw(tmp_path / "net.dot")
    assert (tmp_path / "net.dot").read_text() == net.to_dot()
    assert ET.fromstring(BayesianNetwork().to_svg()).tag == f"{SVG}svg"
