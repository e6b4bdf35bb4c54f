"""The words that plans use for a task's state."""

import re

from loopdeck.model.plan import State


def _by_word(words: dict[State, str]) -> dict[str, State]:
    return {word: state for state, listed in words.items() for word in listed.split(",")}


_MARKERS = _by_word(
    {
        "todo": "cc:todo,cc:未着手,cc:대기,pm:requested,pm:依頼中,pm:요청,pm:pending,"
        "cursor:依頼中,cursor:pending",
        "wip": "cc:wip,cc:진행,cc:진행중,cc:作業中,cursor:wip,[in_progress]",
        "done": "cc:done,cc:完了,cc:완료,pm:approved,pm:確認済,pm:確認済み,pm:confirmed,pm:확인,"
        "cursor:確認済,cursor:confirmed,cursor:完了",
        "blocked": "cc:blocked,blocked,[blocked]",
        "dropped": "cc:withdrawn,cc:不要,폐기",
    }
)
# These count only under a Status column, in a file with neither markers nor checkboxes.
_PLAIN_WORDS = _by_word(
    {
        "todo": "todo,to do,to-do,open,pending,not started,not_started,planned,backlog,未着手,未,"
        "待ち,대기,待办,未开始,⬜,🔲,☐",
        "wip": "wip,in progress,in-progress,in_progress,doing,started,進行中,作業中,対応中,진행,"
        "진행중,进行中,🚧,🔄",
        "done": "done,complete,completed,finished,closed,完了,済,済み,완료,完成,已完成,✅,✔,✓,☑",
        "blocked": "blocked,ブロック,ブロック中,차단,阻塞,⛔,🚫",
        "dropped": "dropped,cancelled,canceled,withdrawn,wontfix,won't do,不要,中止,폐기,取消",
    }
)

PREFIXED = (
    r"(?<![A-Za-z0-9_/])(?:cc|pm|cursor)[:：][^\W\d_][\w-]*(?<![_-])|\[(?:in_progress|blocked)\]"
)
MARKER = re.compile(PREFIXED, re.IGNORECASE)
# A status cell may also open with a bare word.
STATUS_CELL = re.compile(rf"[^\w]*?_*({PREFIXED}|blocked\b|폐기)", re.IGNORECASE)


def state_of(marker: str) -> State:
    return _MARKERS.get(marker.lower().replace("：", ":"), "other")


def is_state_word(text: str) -> bool:
    return re.split(r"[(（]", text[:100])[0].strip("*_`. ").lower() in _PLAIN_WORDS


def plain_state(cell: str) -> State | None:
    text = " ".join(cell.lower().strip("*_`~ ")[:100].split())
    words = re.split(r"\s*[(（\[:：—]|\s+-\s", re.sub(r"^\W+", "", text))[0].strip("*_`~. ")
    return _PLAIN_WORDS.get(words) or _PLAIN_WORDS.get(text[:1] if not text[:1].isalnum() else "")
