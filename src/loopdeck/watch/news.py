"""Which alerts have not been announced yet."""

from loopdeck.model.picture import Alert, Snapshot
from loopdeck.model.units import DAY, MINUTE


class News:
    def __init__(self) -> None:
        self._remembered_until: dict[tuple[str, str], float] = {}

    def of(self, view: Snapshot) -> list[Alert]:
        known = {key: until for key, until in self._remembered_until.items() if until > view.at}
        fresh = [
            alert
            for alert in view.alerts
            if (view.project, alert.key) not in self._remembered_until
        ]
        for alert in view.alerts:
            # One that flickers is not news again. Advice, which returns with every sleep, never is.
            known[view.project, alert.key] = view.at + (DAY if alert.severity == "info" else MINUTE)
        self._remembered_until = known
        return fresh
