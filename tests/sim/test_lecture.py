from benchmarks import lecture


def test_the_lecture_separates_linear_from_slower_growth(tmp_path):
    horizons = [150, 600]
    curves = lecture.measure(horizons, seeds=1)

    def growth(world, label):
        early, late = curves[world][label].mean
        return late / early

    assert growth("Stochastic", "cbms") < 1.1
    assert growth("Adversarial", "cbms") < 3 < growth("Adversarial", "ftl")
    assert lecture.markdown_tables(curves, horizons).count("| `") == 2 * len(lecture.LABELS)
    lecture.save_figure(curves, horizons, tmp_path / "lecture.svg")
    assert "Against C" in (tmp_path / "lecture.svg").read_text()
