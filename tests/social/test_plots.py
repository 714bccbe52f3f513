import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from herdtag.plots import plot_sociogram
from herdtag.social import Tracker

pytestmark = pytest.mark.proof

mpl.use("Agg")


@pytest.mark.parametrize("cows", [30, 300])
def test_the_sociogram_shows_strength_and_community_with_no_cow_hidden(cows):
    tracker = Tracker()
    tracker.number(map(str, range(cows)))
    graph = tracker.step(0, np.random.default_rng(0).uniform(0, 14 * cows**0.5, (cows, 2)))
    figure, ax = plt.subplots()
    assert plot_sociogram(graph, ax) is figure
    ties, nodes = ax.collections
    assert len(ties.get_segments()) == graph.backbone.sum()
    assert np.corrcoef(nodes.get_sizes(), graph.strength)[0, 1] > 0.99
    colours = zip(graph.community, map(tuple, nodes.get_facecolors()), strict=True)
    assert len(set(colours)) == len(set(graph.community))
    assert pdist(nodes.get_offsets()).min() > 0.62
    plt.close(figure)
