import pytest
from support import line

from hopcast.features.describe import describe
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.traffic import Autocorrelated, OnOff, Poisson
from hopcast.trained.extent import Extent


def with_traffic(*traffic):
    flows = [Flow(str(i), ("a", "b"), 1000, 1000, each) for i, each in enumerate([Poisson(), *traffic])]
    return describe([line(flows, [1e4], queues=(Queue(1, 32),))])


@pytest.mark.parametrize(
    ("traffic", "reasons"),
    [
        (OnOff(6, 7, opening_packet=True), []),
        (OnOff(6, 7), ["on-off traffic"]),
        (OnOff(6, 600, opening_packet=True), ["mean off period above 5 to 10 s"]),
        (Autocorrelated(0.99), ["correlation of gaps above 0.5"]),
    ],
)
def test_one_flow_of_unseen_traffic_puts_its_neighbours_outside_the_range(traffic, reasons):
    training = with_traffic(OnOff(5, 10, True), OnOff(10, 5, True), Autocorrelated(0.5))
    assert Extent.of([training], of_queues=True).outside(with_traffic(traffic)) == [reasons] * 2
