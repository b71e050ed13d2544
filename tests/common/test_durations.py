from wauc.common.durations import DAY, parse_duration, whole_months


def test_lengths_of_time_as_people_write_them():
    for text in ("7d", "7D", "1w", " 7 days", "168h", "168 hrs", "10080min"):
        assert parse_duration(text)[0] == 7 * DAY
    for text in ("18mo", "18M", "18 months", "1.5y", "1.5 years"):
        assert whole_months(text) == 18
    assert whole_months("18min") == whole_months("0.5mo") == 0
