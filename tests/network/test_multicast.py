from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.network.multicast import Branch, on_tree, receiver_name
from hopcast.network.routing import Router
from hopcast.network.what_if import with_failures


def network_of(cables, *paths):
    links = tuple(Link(*ends, 1e9) for cable in cables.split() for ends in (cable, cable[::-1]))
    flows = tuple(Flow(receiver_name("s", path[-1]), tuple(path), 1e8, 8000, multicast="s") for path in paths)
    return Network("n", tuple(map(Node, sorted(set(cables) - {" "}))), links, flows)


def test_a_shared_link_carries_one_copy():
    network = network_of("ab bc bd de af", "abc", "abde", "abd", "af")
    assert network.branches == {1: Branch(0, 1), 2: Branch(1, 2), 3: Branch(0, 0)}
    assert network.link_loads_bps() == [1e8, 0] * 5
    assert set(network.node_packets_per_s().values()) == {1e8 / 8000}


def test_routed_receivers_form_a_tree():
    network = network_of("ab ac bd cd de df", "acde", "abdf")
    placed = on_tree(Router(network.links), network.flows)
    assert [flow.path for flow in placed] == [tuple("abde"), tuple("abdf")]
    assert all(flow.has_choice for flow in placed)


def test_a_failure_reroutes_the_tree_and_leaves_out_who_is_cut_off():
    network = network_of("ab bc ad dc ce bf", "abce", "abc", "abf")
    assert [flow.path for flow in with_failures(network, ["b"]).flows] == [tuple("adce"), tuple("adc")]
    assert with_failures(network, ["a-d"]).flows == network.flows
