import pytest
import shapely

from herdtag.errors import InputError
from herdtag.readers.boundaries import read_boundary
from herdtag.readers.boundaries.farms import read_farm
from tests.readers import samples as s

ORIGIN = s.CENTRE[::-1]
LOCAL = "paddock,x,y\nA,0,0\nA,90,0\nA,90,90\nB,0,0\nB,0,50\nB,50,50\n"


@pytest.fixture
def farm(write):
    bow_tie = s.to_lonlat([(0, 500), (100, 600), (100, 500), (0, 600)])
    features = [
        s.feature(s.polygon(s.OUTER, s.POND), name="North"),
        s.feature(s.polygon(s.NEIGHBOUR), name="Creek"),
        s.feature(s.multipolygon(s.POND, s.YARD), name="Pens"),
        s.feature(s.polygon(bow_tie), name="Twisted"),
        *[s.feature(s.polygon(bow_tie), name="Twin")] * 2,
    ]
    return write("farm.geojson", s.geojson(*features))


def test_all_share_the_given_frame(farm):
    found = read_farm(farm, ["creek", "Pens/2", "creek"], ORIGIN)
    assert found.origin == ORIGIN
    assert list(found.paddocks) == ["creek", "Pens/2"]
    assert found.paddocks["creek"].bounds == pytest.approx((300, 0, 400, 100), abs=1e-3)
    assert found.paddocks["Pens/2"].bounds == pytest.approx((50, 50, 70, 75), abs=1e-3)
    assert [other.area for other in found.others] == s.approx_m2([118_000, 2_000])


def test_the_origin_is_the_middle_of_the_named(farm):
    found = read_farm(farm, ["North", "Creek"])
    bounds = shapely.total_bounds([*found.paddocks.values()])
    assert bounds == pytest.approx((-300, -150, 300, 150), abs=0.05)
    assert s.GEOD.inv(*s.CENTRE, *found.origin[::-1])[2] == pytest.approx(100, abs=0.05)


def test_one_name_gives_what_read_boundary_does(farm):
    found, alone = read_farm(farm, ["Creek"]), read_boundary(farm, "Creek")
    assert (found.paddocks["Creek"], found.origin) == (alone.polygon_m, alone.origin)


def test_no_names(farm, write):
    assert len(read_farm(farm, [], ORIGIN).others) == 4
    local = read_farm(write("a.csv", LOCAL), [])
    assert (local.origin, [other.area for other in local.others]) == (None, [4_050, 1_250])


@pytest.mark.parametrize("names", [[], ["A"]])
def test_local_metres_have_no_place_about_an_origin(write, names):
    with pytest.raises(InputError, match="plain metres"):
        read_farm(write("a.csv", LOCAL), names, ORIGIN)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("Nroth", "Did you mean North?"),
        ("Twin", "[4] Twin, [5] Twin. Give each a name of its own."),
        ("Hill", "[1] Creek"),
        ("Pens", "Pens/1 (2,000 m²)"),
        ("Twisted", "paddock Twisted: the outline crosses itself"),
    ],
)
def test_refusals_name_no_option(farm, name, words):
    with pytest.raises(InputError) as caught:
        read_farm(farm, ["North", name])
    assert str(caught.value).startswith(str(farm))
    assert words in str(caught.value)
    assert not caught.value.message.options
