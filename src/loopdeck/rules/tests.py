"""What has become of a test list since it was last committed."""

from collections import Counter
from itertools import pairwise

from loopdeck.model.progress import STATUSES, Check, CheckList, Tests

_SIMILAR = 0.4


def _is_swapped(old: Check, new: Check) -> bool:
    """Another test under the same id, which passes where the old one did not."""
    if old.status == "passing" or new.status != "passing":
        return False
    # Pairs of letters, since not every language has spaces.
    first, second = (set(pairwise(f" {check.name.lower()} ")) for check in (old, new))
    return len(first & second) < _SIMILAR * min(len(first), len(second))


def _pair(old: list[Check], new: list[Check]) -> list[int | None]:
    """Where each old entry is now. Names come first, since deleting a test may renumber others."""
    partners: list[int | None] = [None] * len(old)
    taken: set[int | None] = set()
    for fields in (("id", "name"), ("name",), ("id",)):
        free: dict[tuple[str | None, ...], list[int]] = {}
        for position in reversed(range(len(new))):
            if position not in taken:
                key = tuple(getattr(new[position], field) for field in fields)
                free.setdefault(key, []).append(position)
        for position, check in enumerate(old):
            key = tuple(getattr(check, field) for field in fields)
            if partners[position] is None and any(key) and free.get(key):
                if fields == ("id",) and _is_swapped(check, new[free[key][-1]]):
                    continue
                partners[position] = free[key].pop()
                taken.add(partners[position])
    return partners


def ever_listed(versions: list[CheckList]) -> CheckList:
    """Every entry of the list's newest edition, as passing if it ever was."""
    seen = CheckList([])
    for version in versions:
        checks, gone = list(version.checks), []
        earlier = seen.checks if seen.edition == version.edition else []
        for check, position in zip(earlier, _pair(earlier, checks), strict=True):
            if position is None:
                gone.append(check)
            elif check.status == "passing":
                checks[position] = Check(checks[position].id, checks[position].name, "passing")
        seen = CheckList(checks + gone, edition=version.edition)
    return seen


def judge_tests(path: str, current: CheckList, history: CheckList) -> Tests:
    counted = Counter(check.status for check in current.checks)
    counts = {status: counted[status] for status in STATUSES}
    actual = {"total": len(current.checks), **{str(key): n for key, n in counts.items()}}
    earlier = history.checks if history.edition == current.edition else []
    pairs = list(zip(earlier, _pair(earlier, current.checks), strict=True))
    return Tests(
        path=path,
        checks=current.checks,
        counts=counts,
        disagreeing={key: n for key, n in current.declared.items() if n != actual[key]},
        removed=[check.name for check, position in pairs if position is None],
        regressed=[
            current.checks[position].name
            for check, position in pairs
            if position is not None
            and check.status == "passing"
            and current.checks[position].status != "passing"
        ],
    )


def newly_passing(before: list[Check], after: list[Check]) -> bool:
    return any(
        check.status == "passing" and (position is None or before[position].status != "passing")
        for check, position in zip(after, _pair(after, before), strict=True)
    )
