"""Background commands, Monitors and subagents."""

from collections.abc import Iterator

from loopdeck.model.picture import RunningJob, Snapshot
from loopdeck.text import clean, describe
from loopdeck.text.describe import Line, Part
from loopdeck.ui.cells import gap
from loopdeck.ui.pane import Detail, Pane, Row

_FINISHED = 5


class JobsPane(Pane):
    section, digit, ticks = "jobs", "7", True

    def has_content(self, view: Snapshot) -> bool:
        latest = view.finished_jobs[:1]
        return bool(view.jobs) or any(job.outcome not in describe.ORDINARY_ENDS for job in latest)

    def caption(self) -> tuple[Line, Line]:
        return [Part(str(len(self.view.jobs)))] if self.view.jobs else [], []

    def build(self) -> Iterator[Row]:
        for running in self.view.jobs:
            yield Row(*describe.job(running, self.now), running, running.job.id)
            if running.output:
                yield Row([gap(2), Part(clean(running.output.splitlines()[-1]), "muted")])
        for job in self.view.finished_jobs[:_FINISHED]:
            yield from self.wrapped(describe.finished_job(job), job, job.id, indent=2)
        if not (self.view.jobs or self.view.finished_jobs):
            yield from self.hint("empty.jobs")

    def detail(self) -> Detail:
        subject = self.selected
        if subject is None:
            return super().detail()
        if not isinstance(subject, RunningJob):
            return Detail(self.name_text, [describe.finished_job(subject)])
        output = describe.verbatim(subject.output) or [[describe.muted("job.no_output")]]
        where = describe.fields({"where": subject.job.output_path})
        command = describe.verbatim(subject.job.command)
        lines = [*describe.job(subject, self.now), *command, *where, [], *output]
        return Detail(self.name_text, lines, clean(subject.job.output_path) or None)
