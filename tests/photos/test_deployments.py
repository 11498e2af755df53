from datetime import timedelta

import pytest

from owcd.errors import OwcdError
from owcd.photos.deployments import read_deployments


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "a.csv").write_text("\n".join(lines))
        return read_deployments(tmp_path / "a.csv")

    return read


@pytest.mark.parametrize(
    ("header", "row", "nights"),
    [
        ("site,start,end", "oak,2026-05-01,2026-05-21", 20),
        ("Cameras 2026\nEnd;Site;Start", "21.5.2026;oak;1.5.2026", 20),
        (
            "Station,Setup_date,Retrieval_date,Problem1_from,Problem1_to",
            "oak,01/05/2026,21/05/2026,NA,NA",
            20,
        ),
        (
            "site,start,end,outage_start,outage_end",
            "oak,2026-05-01,2026-05-21,2026-05-03,2026-05-04",
            18,
        ),
        (
            "site,start,end,Problem1_from,Problem1_to,Problem2_from,Problem2_to",
            "oak,2026-05-01,2026-05-21,2026-05-19,2026-05-21,2026-05-18,2026-05-19",
            16.5,
        ),
        ("Station,Setup_date,Setup_time,Retrieval_date", "oak,2026-05-01,18:00,2026-05-02", 0.75),
        (
            "deploymentID,locationName,deploymentStart,deploymentEnd",
            "d1,oak,2026-05-01T06:00:00+02:00,2026-05-03T12:00:00+02:00",
            2.25,
        ),
    ],
)
def test_the_nights_of_a_deployment(read, header, row, nights):
    [found] = read(header, row)
    assert found.site == "oak"
    assert sum((end - start) / timedelta(1) for start, end in found.periods()) == nights


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        ("", "oak,01/05/2026,02/06/2026", "row 2: column 'start' holds '01/05/2026'"),
        ("", "oak,2026-05-01,", "column 'end' is empty"),
        ("", "oak,2026-05-02,2026-05-01", "must come after"),
        ("", "oak,2026-05-01,9999-12-31", "under 30 years"),
        ("", ",2026-05-01,2026-05-02", "names no site"),
        ("", "", "lists no deployments"),
        (",outages", "oak,2026-05-01,2026-05-09,2026-05-02 to 2026-05-03", "pair of columns"),
        (",outage_from", "oak,2026-05-01,2026-05-09,2026-05-02", "pair of columns"),
        (",outage_from,outage_to", "oak,2026-05-01,2026-05-09,2026-05-02,", "'outage_to' is empty"),
        (",outage_from,outage_to", "oak,2026-05-01,2026-05-09,2025-05-02,2025-05-03", "outside"),
    ],
)
def test_what_would_make_a_rate_wrong_is_refused(read, columns, row, message):
    with pytest.raises(OwcdError, match=message):
        read(f"site,start,end{columns}", row)
