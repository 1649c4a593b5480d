"""The report of a run or a study."""

from pathlib import Path

from evolution.files import StrPath
from evolution.reports import figures, gomes, romano, sections, tidy
from evolution.reports.page import Page, prepare
from evolution.reports.statistics import INTERVALS
from evolution.studies.records import Study, read_study

_PAPERS = {"romano-2015": romano.add_section, "gomes-2015": gomes.add_section}


def report(
    folder: StrPath | Study, /, *, out: StrPath | None = None, animations: bool = True
) -> Path:
    """Write a page, tables and figures of a run's or a study's folder, and return the page's path.

    Args:
        out: Where to write them; by default `report` in that folder.
        animations: Whether to record champions, which takes a second or two for each group.
    """
    study = folder if isinstance(folder, Study) else read_study(folder)
    destination = study.folder / "report" if out is None else Path(out)
    prepare(destination, "report")
    page = Page("report", study.plan.title or study.folder.resolve().name)
    _introduce(page, study)
    with figures.paper_style():
        if study.runs:
            sections.scores(page, study)
            sections.differences(page, study)
            sections.learning(page, study)
            sections.behaviour(page, study)
            if study.plan.paper:
                _PAPERS[study.plan.paper](page, study)
    if study.runs and animations:
        sections.champions(page, study)
    page.section("Settings")
    page.listing("As a study file", study.plan.to_toml())
    tidy.add_tables(page, study)
    return page.write(destination)


def _introduce(page: Page, study: Study) -> None:
    plan = study.plan
    page.text(f"{study.progress}.", warning=study.done < plan.run_count)
    for path, cause in study.failures.items():
        place = path.relative_to(study.folder).as_posix()
        page.text(f"Left out: {place}: {cause.replace(str(path), '…')}", warning=True)
    group = plan.groups[0]
    page.text(
        "A test plays each champion on trials that no evolution or selection ever plays, the same "
        f"seeds for all. {INTERVALS} They take those trials as given."
    )
    rows = ([name, group.config.test_trials, one] for name, one in plan.conditions(group).items())
    page.table(["test", "trials", "conditions"], rows, f"The tests, as they are for {group.name}.")
