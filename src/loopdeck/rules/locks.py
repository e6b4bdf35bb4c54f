"""Whether a lock is held. `stale` needs proof; anything less is `uncertain`."""

from loopdeck.model.loop import Loop
from loopdeck.model.message import Message, msg
from loopdeck.model.process import LOOP_LOCK, Client, Lock, LockFile, Verdict
from loopdeck.model.run import Transcript
from loopdeck.rules.lineage import liveness_of

BEING_TAKEN = 10
_ROUNDING = 2  # the plugin writes whole seconds


def judge_lock(
    file: LockFile,
    loops: list[Loop],
    clients: list[Client],
    transcripts: list[Transcript],
    now: float,
) -> Lock:
    return Lock(file, *_verdict(file, loops, clients, transcripts, now))


def _verdict(
    file: LockFile,
    loops: list[Loop],
    clients: list[Client],
    transcripts: list[Transcript],
    now: float,
) -> tuple[Verdict, Message]:
    if file.fault == "not_a_folder":
        return "uncertain", msg("lock.not_a_folder")
    if file.pid is None and now - file.taken_at < BEING_TAKEN:
        return "held", msg("lock.being_taken")
    if file.maker == "nobody" or (file.maker == "plugin" and file.pid is None):
        return "uncertain", msg(
            "lock.unparsable" if file.fault == "unparsable" else "lock.ownerless"
        )
    if file.elsewhere:
        return "uncertain", msg("lock.elsewhere", pid=file.pid, host=file.host)

    proof = _proof_of_absence(file, loops)
    if proof is None:
        return "held", msg("lock.running", pid=file.pid)
    if file.maker == "loopdeck":  # it names the client itself, so no other run can own it
        return "stale", proof
    if owner := next((loop for loop in loops if loop.live and _could_own(loop, file)), None):
        return "uncertain", msg("lock.could_be_owned", proof=proof, owner=owner.name)
    known = {session for loop in loops for session in loop.sessions}
    sessions = {each.session_id: each.session for each in transcripts}
    for client in clients:
        name = client.session_id
        # A loop started in prose is no run until its first turn schedules a wake-up.
        busy = client.status == "busy"
        if session := sessions.get(name):
            busy = session.turn == "open" and not _started_after(session.turn_at, file)
        could_own = busy or (name == file.session_id and name not in known)
        if (
            could_own
            and liveness_of(client) != "gone"
            and not _started_after(client.started_at, file)
        ):
            return "uncertain", msg("lock.could_be_owned", proof=proof, owner=name[:8])
    if file.fault == "unparsable" and file.maker == "plugin":
        return "uncertain", msg("lock.unparsable_gone", proof=proof)
    return "stale", msg("lock.no_owner", proof=proof)


def _proof_of_absence(file: LockFile, loops: list[Loop]) -> Message | None:
    process = file.process
    if file.pid is None:
        return msg("lock.no_pid")
    if process is None:
        return msg("lock.gone", pid=file.pid)
    if process.start != file.start if file.start else _started_after(process.started_at, file):
        return msg("lock.reused", pid=file.pid)
    own = [loop for loop in loops if file.pid == loop.pid or file.session_id in loop.sessions]
    ended = any(loop.state == "ended" and loop.last_at >= file.taken_at for loop in own)
    if file.name == LOOP_LOCK and ended and not any(loop.live for loop in own):
        return msg("lock.run_ended", pid=file.pid)
    return None


def has_ended_a_run(loops: list[Loop], pid: int, since: float) -> bool:
    return any(
        loop.pid == pid and loop.state == "ended" and loop.last_at >= since for loop in loops
    )


def _started_after(started_at: float | None, file: LockFile) -> bool:
    return started_at is not None and started_at > file.taken_at + _ROUNDING


def _could_own(loop: Loop, file: LockFile) -> bool:
    if file.maker == "runner" or loop.kind == "runner":
        return file.maker == loop.kind
    if _started_after(loop.client_started_at, file):
        return False
    # /clear renames a session, so another name rules a run out only if it also began later.
    return file.session_id in (None, *loop.sessions) or not _started_after(loop.started_at, file)


def will_block(lock: Lock, loop: Loop) -> bool:
    """Whether the lock will refuse this loop's next wake-up."""
    file = lock.file
    if file.name != LOOP_LOCK or not loop.live or loop.in_cycle or loop.in_turn:
        return False
    if loop.skill == "loopdeck":  # it takes over its own lock and any stale one
        return lock.verdict == "held" and file.pid != loop.pid
    takes_it = loop.skill == "harness-loop" or file.session_id in loop.sessions
    return takes_it and (file.maker == "plugin" or file.pid != loop.pid)
